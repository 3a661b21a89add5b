// Page writes docs/reference/frameworks.md from what the built CLI makes of each recording.
package main

import (
	"log"
	"os"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

var pagePath = harness.Path("docs", "reference", "frameworks.md")

func main() {
	page, err := render()
	if err == nil {
		err = os.WriteFile(pagePath, []byte(page), 0o600)
	}
	if err != nil {
		log.Fatal(err)
	}
}
