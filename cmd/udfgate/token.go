package main

import (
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
