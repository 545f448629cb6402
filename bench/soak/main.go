// Command soak sends checked rows through two gateways while their workers are killed, their code is
// reloaded and one of them is restarted, at random from a seed. It fails if any row is lost, doubled,
// reordered, wrong or falsely failed, or if any process, goroutine or descriptor is left over.
package main

import (
	"context"
	"flag"
	"log"
	"math/rand/v2"
	"time"
)

func main() {
	var p plan
	flag.Uint64Var(&p.seed, "seed", rand.Uint64N(1e9), "chooses the faults and the batches")
	flag.Int64Var(&p.rows, "rows", 50_000_000, "the fewest rows to check")
	flag.IntVar(&p.rounds, "rounds", 10, "how many times, at least, each kind of fault happens")
	flag.DurationVar(&p.pause, "pause", time.Second, "the longest pause between faults")
	flag.Parse()
	if err := soak(context.Background(), p, log.Printf); err != nil {
		log.Fatalf("seed %d failed: %v", p.seed, err)
	}
}
