// Command peers measures udfgate beside other ways to do the same work, in one run, and prints one
// table. It exits with status 1 if a ratio misses its target.
//
// A comparison is a function in the table below. It starts its contenders, checks that their answers
// agree, and hands them to race.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"time"
)

var comparisons = map[string]func(context.Context) ([]outcome, error){
	"arrow-udf": compareWithArrowUDF,
	"latency":   compareLatency,
}

var (
	rounds    = flag.Int("rounds", 5, "how many times each contender is measured")
	roundTime = flag.Duration("round-time", 700*time.Millisecond, "about how long each measurement takes")
	only      = flag.String("only", "", "measure only the work whose name contains this")
)

func main() {
	log.SetFlags(0)
	if serveEchoIfAsked() {
		return
	}
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(comparisons))
	}
	var outcomes []outcome
	for _, name := range names {
		compare, known := comparisons[name]
		if !known {
			log.Fatalf("there is no comparison %q among %v", name, slices.Sorted(maps.Keys(comparisons)))
		}
		more, err := compare(context.Background())
		if err != nil {
			log.Fatalf("%s: %v", name, err)
		}
		outcomes = append(outcomes, more...)
	}
	printTable(os.Stdout, outcomes)
	if slices.ContainsFunc(outcomes, outcome.missed) {
		fmt.Println("\nA target was missed.")
		os.Exit(1)
	}
}
