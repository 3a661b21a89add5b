package harness

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Get returns the body of a successful request.
func Get(url string) (string, error) {
	response, err := (&http.Client{Timeout: 30 * time.Second}).Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

// Metrics is one scrape in Prometheus's text format.
type Metrics string

// Scrape reads the metrics at an address.
func Scrape(address string) (Metrics, error) {
	body, err := Get("http://" + address + "/metrics")
	return Metrics(body), err
}

// Sum adds up the samples of a metric that have the label, which is written as name="value" or is empty.
func (m Metrics) Sum(name, label string) int {
	var sum float64
	for line := range strings.Lines(string(m)) {
		if (strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")) && strings.Contains(line, label) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			sum += value
		}
	}
	return int(sum)
}

// Ours adds up one of the processor's metrics.
func (m Metrics) Ours(name string) int { return m.Sum("otelcol_processor_agent_contract_"+name, "") }
