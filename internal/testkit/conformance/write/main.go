// Command write prints conformance cases, for the tests of SDKs in other languages.
package main

import (
	"flag"
	"log"
	"os"

	"github.com/evenhand-ab/evenhand/internal/testkit/conformance"
)

func main() {
	seed := flag.Uint64("seed", 1, "the seed")
	cases := flag.Int("cases", 100_000, "how many decisions to write")
	flag.Parse()
	if err := conformance.Write(os.Stdout, *seed, *cases/conformance.CasesInAWorld); err != nil {
		log.Fatal(err)
	}
}
