package table

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/ncruces/go-sqlite3"
)

// digits is how many decimal digits a float64 always keeps.
const digits = 15

// A sum adds numbers as the decimals that they stand for, so that a million
// cents make ten thousand exactly. It replaces SQLite's sum and total, which
// also take text for zero.
type sum struct {
	byExponent map[int]*big.Int
	count      int
	orZero     bool // the sum of nothing is 0, not NULL
	term       big.Int
}

func (s *sum) add(n float64, sign int) {
	var buffer [32]byte
	mantissa, power, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], math.Abs(n), 'e', digits-1, 64), []byte("e"))
	exponent, _ := strconv.Atoi(string(power)) // as it was just written
	var whole int64
	for _, digit := range mantissa {
		if digit != '.' {
			whole = whole*10 + int64(digit-'0')
		}
	}
	if n*float64(sign) < 0 {
		whole = -whole
	}
	if s.byExponent == nil {
		s.byExponent = map[int]*big.Int{}
	}
	if s.byExponent[exponent] == nil {
		s.byExponent[exponent] = new(big.Int)
	}
	s.byExponent[exponent].Add(s.byExponent[exponent], s.term.SetInt64(whole))
	s.count += sign
}

func (s *sum) float() float64 {
	var total, part big.Rat
	for exponent, whole := range s.byExponent {
		part.SetString(fmt.Sprintf("%de%d", whole, exponent-digits+1))
		total.Add(&total, &part)
	}
	n, _ := total.Float64()
	return n
}

func (s *sum) take(ctx sqlite3.Context, v sqlite3.Value, sign int) {
	switch kind := v.NumericType(); {
	case kind == sqlite3.NULL:
	case kind != sqlite3.INTEGER && kind != sqlite3.FLOAT || math.IsInf(v.Float(), 0):
		ctx.ResultError(fmt.Errorf("%.60q is not a number, so it cannot be summed: see what it is, and leave it out with typeof(COLUMN) != 'text'", v.Text()))
	default:
		s.add(v.Float(), sign)
	}
}

// Step implements sqlite3.AggregateFunction.
func (s *sum) Step(ctx sqlite3.Context, arg ...sqlite3.Value) { s.take(ctx, arg[0], 1) }

// Inverse implements sqlite3.WindowFunction.
func (s *sum) Inverse(ctx sqlite3.Context, arg ...sqlite3.Value) { s.take(ctx, arg[0], -1) }

// Value implements sqlite3.AggregateFunction.
func (s *sum) Value(ctx sqlite3.Context) {
	if s.count > 0 || s.orZero {
		ctx.ResultFloat(s.float())
	}
}
