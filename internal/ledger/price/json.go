package price

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// value is JSON that is yet to be read, so that numbers keep their digits.
type value = jsontext.Value

// object holds the members that are not null.
type object map[string]value

func (o object) keys() []string { return slices.Sorted(maps.Keys(o)) }

func asObject(v value) (object, error) {
	var o object
	if v.Kind() != '{' {
		return nil, want("an object", v)
	}
	err := json.Unmarshal(v, &o)
	maps.DeleteFunc(o, func(_ string, member value) bool { return member.Kind() == 'n' })
	return o, err
}

func asString(v value) (string, error) {
	var s string
	if v.Kind() != '"' {
		return "", want("a string", v)
	}
	err := json.Unmarshal(v, &s)
	return s, err
}

func asList(v value) ([]value, error) {
	var items []value
	if v.Kind() != '[' {
		return nil, want("a list", v)
	}
	err := json.Unmarshal(v, &items)
	return items, err
}

func listOf[T any](parse func(value) (T, error)) func(value) ([]T, error) {
	return func(v value) ([]T, error) {
		items, err := asList(v)
		if err != nil {
			return nil, err
		}
		list := make([]T, len(items))
		for i, item := range items {
			if list[i], err = parse(item); err != nil {
				return nil, fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		return list, nil
	}
}

func optional[T any](o object, key string, parse func(value) (T, error)) (result T, err error) {
	if o[key] == nil {
		return result, nil
	}
	if result, err = parse(o[key]); err != nil {
		err = fmt.Errorf("%s: %w", key, err)
	}
	return result, err
}

func required[T any](o object, key string, parse func(value) (T, error)) (result T, err error) {
	if o[key] == nil {
		return result, fmt.Errorf("%s is missing", key)
	}
	return optional(o, key, parse)
}

func want(what string, got value) error {
	switch got.Kind() {
	case '{':
		return fmt.Errorf("want %s, got an object", what)
	case '[':
		return fmt.Errorf("want %s, got a list", what)
	default:
		return fmt.Errorf("want %s, got %.40s", what, string(got))
	}
}
