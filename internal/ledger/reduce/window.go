package reduce

import (
	"container/heap"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// maxNeighbours bounds the items under one key that a later item is compared with.
const maxNeighbours = 64

// key finds the items that have some evidence in common.
type key struct {
	by     evidence
	tenant string
	text   string
	number uint64
}

type evidence uint8

const (
	byID evidence = iota
	byName
	bySpan
	byTrace
	byConversation
	byCounts
)

// window holds items, which come in order of time, for as long as a later one may join them.
type window[T any] struct {
	byKey   map[key][]*held[T]
	leaving queue[T]
}

type held[T any] struct {
	item     *T
	keys     []key
	until    pcommon.Timestamp
	position int
}

func (w *window[T]) add(item *T, until pcommon.Timestamp, keys []key) {
	h := &held[T]{item: item, until: until}
	heap.Push(&w.leaving, h)
	w.update(h, until, keys)
}

// update gives an item more keys, and another time to leave.
func (w *window[T]) update(h *held[T], until pcommon.Timestamp, keys []key) {
	if w.byKey == nil {
		w.byKey = map[key][]*held[T]{}
	}
	had := len(h.keys)
	if had == 0 {
		h.keys = keys[:0]
	}
	for _, k := range keys {
		if !slices.Contains(h.keys, k) {
			same := w.byKey[k]
			if len(same) == maxNeighbours {
				same = slices.Delete(same, 0, 1)
			}
			h.keys, w.byKey[k] = append(h.keys, k), append(same, h)
		}
	}
	h.until = until
	heap.Fix(&w.leaving, h.position)
}

// release passes on the items whose time is before now, in that order.
func (w *window[T]) release(now pcommon.Timestamp, visit func(*T) error) error {
	for len(w.leaving) > 0 && w.leaving[0].until < now {
		h := heap.Pop(&w.leaving).(*held[T])
		for _, k := range h.keys {
			if rest := slices.DeleteFunc(w.byKey[k], func(other *held[T]) bool { return other == h }); len(rest) > 0 {
				w.byKey[k] = rest
			} else {
				delete(w.byKey, k)
			}
		}
		if err := visit(h.item); err != nil {
			return err
		}
	}
	return nil
}

// queue is a heap with the item that leaves first on top.
type queue[T any] []*held[T]

func (q queue[T]) Len() int           { return len(q) }
func (q queue[T]) Less(i, j int) bool { return q[i].until < q[j].until }

func (q queue[T]) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].position, q[j].position = i, j
}

func (q *queue[T]) Push(item any) {
	h := item.(*held[T])
	h.position, *q = len(*q), append(*q, h)
}

func (q *queue[T]) Pop() any {
	last := len(*q) - 1
	h := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return h
}
