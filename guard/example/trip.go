// Package example is one travel agent, traced twice. [Plain] wraps each step
// in a span, as most agents do. [Guarded] uses the guard.
//
// The model asks for five tools at once. One simply works, one fails and is
// retried, one calls a model itself, one is refused by policy, and one is
// still running when the agent has its answer. The model and the tools are
// scripted, and use no network.
package example

import (
	"errors"
	"time"
)

const (
	agentName = "travel_planner"
	provider  = "example"
	modelName = "scripted-1"

	searchFlights    = "search_flights"
	checkWeather     = "check_weather"
	summarizeReviews = "summarize_reviews"
	chargeCard       = "charge_card"
	sendItinerary    = "send_itinerary"

	maxAttempts = 3

	stepTime = 10 * time.Millisecond
	// sendTime makes the last tool outlast the rest of the run by far more than clock noise.
	sendTime = 500 * time.Millisecond
)

var errUnavailable = errors.New("weather service is unavailable")

type toolRequest struct{ id, name string }

// reply is a model's response.
type reply struct {
	id            string
	input, output int64
	requests      []toolRequest
}

var (
	// turns are the model's replies to the agent, in order.
	turns = []reply{
		{id: "resp_plan", input: 400, output: 90, requests: []toolRequest{
			{"call_1", searchFlights},
			{"call_2", checkWeather},
			{"call_3", summarizeReviews},
			{"call_4", chargeCard},
			{"call_5", sendItinerary},
		}},
		{id: "resp_answer", input: 700, output: 120},
	}
	// summary is the model's reply to the tool that summarizes reviews.
	summary = reply{id: "resp_summary", input: 250, output: 40}
)

func askModel(scripted reply) reply {
	time.Sleep(stepTime)
	return scripted
}

func isAllowed(tool string) bool { return tool != chargeCard }

// isAwaited reports whether the model needs the tool's result for its next turn.
func isAwaited(tool string) bool { return tool != sendItinerary }

// execute does a tool's own work. Attempts count from 1.
func execute(tool string, attempt int) error {
	if tool == sendItinerary {
		time.Sleep(sendTime)
		return nil
	}
	time.Sleep(stepTime)
	if tool == checkWeather && attempt == 1 {
		return errUnavailable
	}
	return nil
}
