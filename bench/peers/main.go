// Command peers measures udfgate beside other ways to do the same work, in one run, and prints one
// table. It exits with status 1 if a ratio misses its target.
//
// A comparison is a function in the table below. It starts its contenders, checks that their answers
// agree, and hands them to race. A survey has no target, and prints a table of its own.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

var comparisons = map[string]func(context.Context) ([]outcome, error){
	"arrow-udf": compareWithArrowUDF,
	"latency":   compareLatency,
	"strain":    measureStrain,

	"bare":          compareWithBare,
	"batching":      compareBatching,
	"flink-memory":  compareFlinkMemory,
	"interfaces":    surveyInterfaces,
	"large-values":  compareLargeValues,
	"model-servers": compareWithModelServers,
	"modes":         surveyModes,
	"scaling":       measureScaling,
}

var (
	rounds    = flag.Int("rounds", 5, "how many times each contender is measured")
	roundTime = flag.Duration("round-time", 700*time.Millisecond, "about how long each measurement takes")
	only      = flag.String("only", "", "measure only the work whose name contains one of these, separated by commas")
	profile   = flag.String("cpuprofile", "", "write a profile of this process, which has the clients, to a file")
)

func chosen(work string) bool {
	return slices.ContainsFunc(strings.Split(*only, ","), func(part string) bool { return strings.Contains(work, part) })
}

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
	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			log.Fatal(err)
		}
		_ = pprof.StartCPUProfile(file) // It fails only if a profile is running.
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
	pprof.StopCPUProfile()
	if len(outcomes) > 0 {
		printTable(os.Stdout, outcomes)
	}
	if slices.ContainsFunc(outcomes, outcome.missed) {
		fmt.Println("\nA target was missed.")
		os.Exit(1)
	}
}
