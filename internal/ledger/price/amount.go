package price

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// Amount is an exact sum of US dollars. The zero value is 0.
type Amount struct {
	// value is never changed once set, so copies may share its digits.
	value apd.Decimal
}

// NewAmount returns count × 10^exponent.
func NewAmount(count int64, exponent int32) (a Amount) {
	a.value.SetFinite(count, exponent)
	return a
}

// maxDigits bounds an amount that is read, on each side of its decimal point.
const maxDigits = 40

var errTooLong = fmt.Errorf("at most %d digits on each side of the point", maxDigits)

// ParseAmount reads a decimal number, which may have an exponent.
func ParseAmount(text string) (a Amount, err error) {
	if len(text) > 4*maxDigits {
		return a, errTooLong
	}
	if _, _, err := a.value.SetString(text); err != nil || a.value.Form != apd.Finite {
		return Amount{}, errors.New("a number")
	}
	if a.value.IsZero() {
		return Amount{}, nil
	}
	if exponent := int64(a.value.Exponent); exponent < -maxDigits || exponent+a.value.NumDigits() > maxDigits {
		return Amount{}, errTooLong
	}
	return a, nil
}

// must is for arithmetic that fails only on exponents far beyond those that ParseAmount admits.
func must(_ apd.Condition, err error) {
	if err != nil {
		panic(err)
	}
}

// Add returns the sum of a and other.
func (a Amount) Add(other Amount) (sum Amount) {
	must(apd.BaseContext.Add(&sum.value, &a.value, &other.value))
	return sum
}

// Sub returns a less other.
func (a Amount) Sub(other Amount) (difference Amount) {
	must(apd.BaseContext.Sub(&difference.value, &a.value, &other.value))
	return difference
}

// Mul returns the product of a and other.
func (a Amount) Mul(other Amount) (product Amount) {
	must(apd.BaseContext.Mul(&product.value, &a.value, &other.value))
	return product
}

// quotientPlaces is where a division that does not come out even is rounded. Only prices by the hour lead to one.
const quotientPlaces = 18

// Per returns the amount divided by a number.
func (a Amount) Per(divisor int64) (quotient Amount) {
	quotient = a
	for ; divisor%10 == 0; divisor /= 10 {
		quotient.value.Exponent--
	}
	if divisor == 1 {
		return quotient
	}
	var exact Amount
	context := apd.BaseContext.WithPrecision(8 * maxDigits)
	must(context.Quo(&exact.value, &quotient.value, apd.New(divisor, 0)))
	return exact.Round(quotientPlaces)
}

// Round returns the amount to so many decimal places.
func (a Amount) Round(places int) (rounded Amount) {
	must(apd.BaseContext.WithPrecision(8*maxDigits).Quantize(&rounded.value, &a.value, int32(-places)))
	return rounded
}

// Abs returns the amount without its sign.
func (a Amount) Abs() Amount {
	a.value.Negative = false
	return a
}

// Cmp returns -1, 0 or 1 as a is less than, equal to or more than other.
func (a Amount) Cmp(other Amount) int { return a.value.Cmp(&other.value) }

// Sign returns -1, 0 or 1.
func (a Amount) Sign() int { return a.value.Sign() }

// Float returns the nearest float, for SQL, charts and gauges.
func (a Amount) Float() float64 {
	if a.value.Coeff.IsInt64() && a.value.Exponent <= 0 {
		return float64(int64(a.Sign())*a.value.Coeff.Int64()) / math.Pow10(int(-a.value.Exponent))
	}
	nearest, _ := a.value.Float64() // It fails only far beyond any sum of money.
	return nearest
}

// String returns plain decimals, with no exponent and no trailing zeros.
func (a Amount) String() string {
	if a.value.IsZero() {
		return "0"
	}
	var reduced apd.Decimal
	reduced.Reduce(&a.value)
	return reduced.Text('f')
}

// Places returns how many decimal places it takes to write the amount exactly.
func (a Amount) Places() int {
	_, fraction, _ := strings.Cut(a.String(), ".")
	return len(fraction)
}

// Padded is String with zeros up to so many decimal places, so that a column lines up.
func (a Amount) Padded(places int) string {
	if places <= a.Places() {
		return a.String()
	}
	rounded := a.Round(places)
	return rounded.value.Text('f')
}

// MarshalText makes the amount a string in JSON, where a number would lose digits.
func (a Amount) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText is the reverse of MarshalText.
func (a *Amount) UnmarshalText(text []byte) error {
	_, _, err := a.value.SetString(string(text))
	return err
}
