package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
)

const unixScheme = "unix://"

// Listen opens HOST:PORT or unix://PATH, and gives the address that clients should dial. Unless
// mayBeOpen, it refuses an address that other machines can reach.
func Listen(address string, mayBeOpen bool) (net.Listener, string, error) {
	if path, ok := strings.CutPrefix(address, unixScheme); ok {
		removeStaleSocket(path)
		listener, err := net.Listen("unix", path)
		return listener, address, explainListen(address, err)
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("cannot listen on %q: %w; give HOST:PORT or unix://PATH", address, err)
	}
	if !mayBeOpen && !resolved.IP.IsLoopback() {
		return nil, "", fmt.Errorf("refusing to let anyone who can reach %s run the functions: "+
			"set a token (--token-file or UDFGATE_TOKEN), or mutual TLS (--tls-client-ca), or pass --insecure", address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, "", explainListen(address, err)
	}
	return listener, listener.Addr().String(), nil
}

func explainListen(address string, err error) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%s is already in use; stop what listens there, or choose another address with --listen (port 0 picks a free one)", address)
	}
	return err
}

// removeStaleSocket clears away what a killed gateway left.
func removeStaleSocket(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		_ = conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(path)
	}
}

// LoadTLS reads a certificate and key, and for mutual TLS the clients' authority. It reads them again
// for each connection, so they can be rotated in place.
func LoadTLS(certFile, keyFile, clientCAFile string) (*tls.Config, error) {
	load := func(*tls.ClientHelloInfo) (*tls.Config, error) {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
		if clientCAFile == "" {
			return config, nil
		}
		authorities, err := os.ReadFile(clientCAFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-client-ca: %w", err)
		}
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if !config.ClientCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("--tls-client-ca: %s holds no PEM certificate", clientCAFile)
		}
		return config, nil
	}
	if _, err := load(nil); err != nil {
		return nil, err
	}
	return &tls.Config{GetConfigForClient: load, MinVersion: tls.VersionTLS12}, nil
}
