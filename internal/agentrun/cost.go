package agentrun

import (
	"cmp"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Money is counted in whole billionths, so that sums are exact.
const (
	nanoDigits = 9
	nanosInOne = 1_000_000_000
	// MaxNanos is the most that a v1.Amount can say. Sums stop there.
	MaxNanos       = nanosInOne*nanosInOne - 1
	tokensPerPrice = 1_000_000
)

// Nanos returns an amount in billionths, or nil for one that is absent.
func Nanos(amount v1.Amount) *int64 {
	if amount == "" {
		return nil
	}
	whole, fraction, _ := strings.Cut(string(amount), ".")
	// The API server has checked the digits.
	nanos, _ := strconv.ParseInt(whole+(fraction + strings.Repeat("0", nanoDigits))[:nanoDigits], 10, 64)
	return &nanos
}

// AmountOf is the reverse of Nanos. It writes at least two decimals.
func AmountOf(nanos *int64) v1.Amount {
	if nanos == nil {
		return ""
	}
	n := min(max(*nanos, 0), MaxNanos)
	fraction := fmt.Sprintf("%09d", n%nanosInOne)
	return v1.Amount(fmt.Sprintf("%d.%s%s", n/nanosInOne, fraction[:2], strings.TrimRight(fraction[2:], "0")))
}

// ModelName names the model that a run calls through its worker. It is empty for a
// run that has not started, and for an agent that brings its own.
func ModelName(run *v1.AgentRun) string {
	settings := run.Status.Settings
	if settings == nil || settings.Model == nil || len(Command(settings)) > 0 {
		return ""
	}
	return settings.Model.Name
}

// PriceOf returns the price of a run's model, or nil.
func PriceOf(run *v1.AgentRun, prices []v1.ModelPrice) *v1.ModelPrice {
	name := ModelName(run)
	for i := range prices {
		if prices[i].Name == name {
			return &prices[i]
		}
	}
	return nil
}

// costOf is what all of usage's tokens come to at one price.
func costOf(usage v1.Usage, price *v1.ModelPrice) int64 {
	input := ptr.Deref(usage.InputTokens, 0)
	written := min(ptr.Deref(usage.CacheWriteTokens, 0), input)
	sum := new(big.Int)
	charge := func(tokens int64, rate v1.Amount) {
		sum.Add(sum, new(big.Int).Mul(big.NewInt(tokens), big.NewInt(ptr.Deref(Nanos(rate), 0))))
	}
	charge(input-written, price.Input)
	charge(written, cmp.Or(price.CacheWrite, price.Input))
	charge(ptr.Deref(usage.CacheReadTokens, 0), cmp.Or(price.CacheRead, price.Input))
	charge(ptr.Deref(usage.OutputTokens, 0), price.Output)
	if sum.Quo(sum, big.NewInt(tokensPerPrice)); !sum.IsInt64() {
		return MaxNanos
	}
	return min(sum.Int64(), MaxNanos)
}

// addCost charges only the growth from before to after, so a new price leaves earlier
// calls as they were. If nothing had a price yet, it charges all the growth since start.
func addCost(cost v1.Amount, start, before, after v1.Usage, price *v1.ModelPrice) v1.Amount {
	if cost == "" {
		before = start
	}
	return AmountOf(new(ptr.Deref(Nanos(cost), 0) + max(costOf(after, price)-costOf(before, price), 0)))
}
