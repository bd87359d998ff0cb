// Lint reads metrics from standard input with Prometheus's own parser, and checks them as promtool does.
package main

import (
	"log"
	"os"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
)

func main() {
	problems, err := promlint.New(os.Stdin).Lint()
	if err != nil || len(problems) > 0 {
		log.Fatal(err, problems)
	}
}
