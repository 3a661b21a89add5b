package price

import "github.com/cockroachdb/apd/v3"

// Amount is an exact sum of US dollars. The zero value is 0.
type Amount struct {
	// value is never changed once set, so copies may share its digits.
	value apd.Decimal
}

// Add returns the sum of a and other.
func (a Amount) Add(other Amount) Amount {
	var sum Amount
	// BaseContext does not round. It fails only on exponents far beyond those that parseAmount admits.
	if _, err := apd.BaseContext.Add(&sum.value, &a.value, &other.value); err != nil {
		panic(err)
	}
	return sum
}

// Cmp returns -1, 0 or 1 as a is less than, equal to or more than other.
func (a Amount) Cmp(other Amount) int { return a.value.Cmp(&other.value) }

// String returns plain decimals, with no exponent and no trailing zeros.
func (a Amount) String() string {
	var reduced apd.Decimal
	reduced.Reduce(&a.value)
	return reduced.Text('f')
}

func (a Amount) times(count int64) Amount {
	var product Amount
	var factor apd.BigInt
	product.value.Coeff.Mul(&a.value.Coeff, factor.SetInt64(count))
	product.value.Exponent = a.value.Exponent
	return product
}
