// Package proxy measures Sentinel beside Squid and nginx, in one run, and
// prints a Markdown table. Each ends the client's TLS, replaces the
// Authorization header, logs the request, and opens TLS to the same origin.
// It runs as root, in a network namespace with no route out.
package proxy

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"testing"
	"time"

	"bailey/packages/testworld"
)

var (
	rounds   = flag.Int("rounds", 5, "how often each is measured, in turns; the median counts")
	duration = flag.Duration("time", 2*time.Second, "how long one measurement takes")
	profile  = flag.String("profile", "", "write Sentinel's CPU profile to this file")
	child    = flag.String("sentinel", "", "be the measured Sentinel, with this state folder (internal)")
)

func TestMain(m *testing.M) {
	if flag.Parse(); *child == "" {
		testworld.Main(m)
	} else if err := beSentinel(*child); err != nil {
		log.Fatal(err)
	}
}

func BenchmarkProxies(b *testing.B) {
	for b.Loop() {
		if err := compare(); err != nil {
			b.Fatal(err)
		}
	}
}

// A result is one proxy's figures, a value for each round.
type result struct {
	cpu, added, bulk, bulkCPU []float64
}

func compare() error {
	dir, err := os.MkdirTemp("", "bench-proxy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := startOrigin(dir); err != nil {
		return err
	}
	var proxies []*proxy
	for _, start := range []func(string) (*proxy, error){startSentinel, startSquid, startNginx} {
		p, err := start(dir)
		if err != nil {
			return err
		}
		defer p.stop()
		proxies = append(proxies, p)
	}
	results := make([]result, len(proxies))
	for round := range *rounds {
		log.Printf("round %d of %d", round+1, *rounds)
		for i, p := range proxies {
			if err := results[i].measure(p); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	report(proxies, results)
	return nil
}

func report(proxies []*proxy, results []result) {
	fmt.Println("\n| Proxy | CPU µs a request (16 connections, 1 KiB) | Added median µs | Bulk MB/s | Bulk CPU µs a MB |\n|---|---|---|---|---|")
	for i, r := range results {
		fmt.Printf("| %s | %.1f | %.0f | %.0f | %.0f |\n", proxies[i].name, median(r.cpu), median(r.added), median(r.bulk), median(r.bulkCPU))
	}
	ours, squid := results[0], results[1]
	fmt.Printf("\nSentinel takes %.2f times Squid's CPU a request, and has %.2f times its bulk rate.\n",
		median(ours.cpu)/median(squid.cpu), median(ours.bulk)/median(squid.bulk))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
