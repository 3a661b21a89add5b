package facts

import (
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fill gives a random value, often zero or a repeat, to every field, so that a new field cannot be left out of the codec.
func fill(value reflect.Value, rng *rand.Rand) {
	if value.Kind() != reflect.Struct && rng.IntN(3) == 0 {
		return
	}
	switch {
	case value.Kind() == reflect.Struct:
		for _, field := range value.Fields() {
			fill(field, rng)
		}
	case value.Kind() == reflect.Slice, value.Kind() == reflect.Array:
		if value.Kind() == reflect.Slice {
			n := 1 + rng.IntN(3)
			value.Set(reflect.MakeSlice(value.Type(), n, n))
		}
		for i := range value.Len() {
			fill(value.Index(i), rng)
		}
	case value.Kind() == reflect.String:
		value.SetString("é" + strconv.Itoa(rng.IntN(60)))
	case value.CanUint():
		value.SetUint(rng.Uint64() >> rng.IntN(64))
	case value.CanInt():
		value.SetInt(rng.Int64() >> rng.IntN(64))
	default:
		value.SetBool(true)
	}
}

func randomSpans(seed uint64) (spans []Span, encoded []byte) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for range 3 {
		var batch []*Span
		for range 1 + rng.IntN(40) {
			span := new(Span)
			fields := reflect.ValueOf(span).Elem()
			// Spans with few fields show that none depends on another.
			for range 1 << rng.IntN(7) {
				fill(fields.Field(rng.IntN(fields.NumField())), rng)
			}
			if len(batch) > 0 && rng.IntN(2) == 0 {
				span.Parent = batch[rng.IntN(len(batch))].ID
			}
			batch, spans = append(batch, span), append(spans, *span)
		}
		encoded = Append(encoded, batch...)
	}
	return spans, encoded
}

func TestEveryFieldSurvivesEncoding(t *testing.T) {
	for seed := range uint64(100) {
		spans, encoded := randomSpans(seed)
		decoded, err := Decode(nil, encoded)
		require.NoError(t, err)
		require.Equal(t, spans, decoded)

		_, err = Decode(nil, encoded[:len(encoded)-1])
		require.ErrorIs(t, err, ErrDamaged)
	}
}

func FuzzDecode(f *testing.F) {
	_, encoded := randomSpans(1)
	f.Add(encoded)
	f.Add([]byte{1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 99})
	f.Fuzz(func(t *testing.T, encoded []byte) {
		spans, err := Decode(nil, encoded)
		if err != nil {
			return
		}
		for _, span := range spans {
			again, err := Decode(nil, Append(nil, &span))
			require.NoError(t, err)
			require.Equal(t, []Span{span}, again)
		}
	})
}

func TestFieldsOfALaterReleaseArePassedOver(t *testing.T) {
	first, second := Span{Name: "search"}, Span{Name: "search", Model: "m"}
	var e Encoder
	e.Add(&first)
	e.text(900, "new")
	e.id(901, 7)
	e.digest(902, 7)
	e.Add(&second)
	decoded, err := Decode(nil, e.Take())
	require.NoError(t, err)
	require.Equal(t, []Span{first, second}, decoded)
}

func TestEncoderLetsALargeBufferGo(t *testing.T) {
	var encoder Encoder
	for i := range 100_000 {
		encoder.Add(&Span{Role: Model, Scope: uint32(i)})
	}
	assert.Greater(t, len(encoder.Take()), maxKeptBytes)
	assert.LessOrEqual(t, cap(encoder.buf), maxKeptBytes)
}
