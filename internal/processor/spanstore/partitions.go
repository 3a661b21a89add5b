package spanstore

import (
	"context"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/rebalance"
)

const partitionsKey = "partitions"

// These field numbers are stored: never change or reuse one.
const (
	partitionsPosition = 1
	partitionsPeriod   = 2

	positionTopic  = 1
	positionNumber = 2
	positionNext   = 3
	positionEnd    = 4

	periodFrom = 1
	periodTo   = 2
)

// SetPartitions returns the operation that stores how far Kafka has been read.
func SetPartitions(state *rebalance.State) *storage.Operation {
	var m, item message
	for _, p := range state.Positions {
		item = item[:0].bytes(positionTopic, []byte(p.Topic)).number(positionNumber, p.Number).number(positionNext, p.Next).number(positionEnd, uint64(p.End))
		m = m.bytes(partitionsPosition, item)
	}
	for _, p := range state.Periods {
		item = item[:0].number(periodFrom, uint64(p.From)).number(periodTo, uint64(p.To))
		m = m.bytes(partitionsPeriod, item)
	}
	return storage.SetOperation(partitionsKey, m.withChecksum())
}

// PutPartitions stores the state on its own.
func (s *Store) PutPartitions(ctx context.Context, state *rebalance.State) error {
	return s.client.Batch(ctx, SetPartitions(state))
}

// Partitions returns what was last stored. A damaged record reads as none, and its key is given to skip.
func (s *Store) Partitions(ctx context.Context, skip func(key string)) (rebalance.State, error) {
	record, err := s.client.Get(ctx, partitionsKey)
	if err != nil || record == nil {
		return rebalance.State{}, err
	}
	state, damage := decodePartitions(record)
	if damage != nil {
		skip(partitionsKey)
		state = rebalance.State{}
	}
	return state, nil
}

func decodePartitions(record []byte) (state rebalance.State, err error) {
	m, err := verify(record, checksumSeed)
	if err != nil {
		return state, err
	}
	err = m.each(func(f field) error {
		switch f.tag {
		case partitionsPosition:
			position, err := decodePosition(f.bytes)
			state.Positions = append(state.Positions, position)
			return err
		case partitionsPeriod:
			period, err := decodePeriod(f.bytes)
			state.Periods = append(state.Periods, period)
			return err
		}
		return nil
	})
	return state, err
}

func decodePosition(m message) (p rebalance.Position, err error) {
	err = m.each(func(f field) error {
		switch f.tag {
		case positionTopic:
			p.Topic = string(f.bytes)
		case positionNumber:
			p.Number = f.number
		case positionNext:
			p.Next = f.number
		case positionEnd:
			p.End = pcommon.Timestamp(f.number)
		}
		return nil
	})
	return p, err
}

func decodePeriod(m message) (p rebalance.Period, err error) {
	err = m.each(func(f field) error {
		switch f.tag {
		case periodFrom:
			p.From = pcommon.Timestamp(f.number)
		case periodTo:
			p.To = pcommon.Timestamp(f.number)
		}
		return nil
	})
	return p, err
}
