package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/udfgate/udfgate/workerpool"
)

// readToken gives the token in a file or, if none is named, in the environment.
func readToken(file string) (string, error) {
	if file == "" {
		return strings.TrimSpace(os.Getenv(workerpool.TokenVariable)), nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" {
		return "", fmt.Errorf("--token-file: %s is empty; put the gateway's token in it", file)
	}
	return token, nil
}

// gatewayTLS reads its files again for each connection, so they can be rotated in place.
func gatewayTLS(certFile, keyFile, clientCAFile string) (*tls.Config, error) {
	load := func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config := &tls.Config{MinVersion: tls.VersionTLS12}
		if clientCAFile != "" {
			config.ClientAuth = tls.RequireAndVerifyClientCert
		}
		var certificateErr, authorityErr error
		config.Certificates, certificateErr = readCertificate(certFile, keyFile)
		config.ClientCAs, authorityErr = readAuthority("--tls-client-ca", clientCAFile)
		return config, errors.Join(certificateErr, authorityErr)
	}
	if _, err := load(nil); err != nil {
		return nil, err
	}
	return &tls.Config{GetConfigForClient: load, MinVersion: tls.VersionTLS12}, nil
}

// readCertificate gives none if no file is named.
func readCertificate(certFile, keyFile string) ([]tls.Certificate, error) {
	if certFile == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return []tls.Certificate{certificate}, nil
}

// readAuthority gives nil if no file is named.
func readAuthority(flag, file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%s: %s holds no PEM certificate", flag, file)
	}
	return pool, nil
}
