// Command figures puts its standard input into a page of docs/, between the lines
// `<!-- figures: NAME -->` and `<!-- end -->`. It adds the block at the end if there is none.
//
//	go run ./bench/figures NAME < table.md
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"strings"
)

const opening, closing = "<!-- figures: %s -->\n", "<!-- end -->"

func main() {
	log.SetFlags(0)
	path := flag.String("page", "docs/performance.md", "the page to update")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: figures [-page FILE] NAME < table.md")
	}
	if err := update(*path, flag.Arg(0), os.Stdin); err != nil {
		log.Fatalf("%s: %v", *path, err)
	}
}

func update(path, name string, input io.Reader) error {
	figures, err := io.ReadAll(input)
	if err != nil {
		return err
	}
	page, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	updated, err := withBlock(string(page), name, string(figures))
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(updated), 0o644)
}

func withBlock(page, name, figures string) (string, error) {
	if figures = strings.Trim(figures, "\n"); figures == "" {
		return "", fmt.Errorf("there are no figures for %s, so its block stays as it is", name)
	}
	marker := fmt.Sprintf(opening, name)
	before, rest, found := strings.Cut(page, marker)
	if !found {
		before, rest = page+"\n", closing+"\n"
	}
	old, after, closed := strings.Cut(rest, closing)
	if !closed || strings.Contains(old, "<!-- figures:") {
		return "", fmt.Errorf("the block %s has no end; add the line %s", name, closing)
	}
	return before + marker + "\n" + figures + "\n\n" + closing + after, nil
}
