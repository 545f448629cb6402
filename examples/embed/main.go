// Command embed reads texts from Kafka, embeds them on a gateway, and writes the vectors to Kafka.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	var a app
	flag.StringVar(&a.brokers, "brokers", "127.0.0.1:9092", "Kafka's addresses, with commas between")
	flag.StringVar(&a.gateway, "gateway", "127.0.0.1:8815", "the gateway's address")
	flag.StringVar(&a.group, "group", "embed", "the consumer group")
	flag.StringVar(&a.input, "input", "texts", "the topic of texts")
	flag.StringVar(&a.output, "output", "vectors", "the topic of their vectors")
	flag.StringVar(&a.deadLetters, "dead-letters", "dead-letters", "the topic of texts that failed")
	flag.Parse()
	a.token = os.Getenv("UDFGATE_TOKEN")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := a.run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}
