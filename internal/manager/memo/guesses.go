package memo

import (
	"errors"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/cache"
)

const (
	guessesPerSecond = 5
	guessBurst       = 50
)

// ErrTooManyGuesses turns away an address for a moment.
var ErrTooManyGuesses = errors.New("too many bad tokens have come from this address")

// Guesses limits the bad credentials that one address may show, since each costs a request to the API server.
type Guesses struct {
	// allowances holds a *rate.Limiter for each address that has lately shown one.
	allowances *cache.Expiring
}

// NewGuesses returns Guesses that suspect nobody.
func NewGuesses() Guesses { return Guesses{cache.NewExpiring()} }

// Allow returns ErrTooManyGuesses while an address has used up its allowance.
func (g Guesses) Allow(address string) error {
	if g.allowance(address).Tokens() < 1 {
		return ErrTooManyGuesses
	}
	return nil
}

// Count notes one bad credential.
func (g Guesses) Count(address string) {
	allowance := g.allowance(address)
	allowance.Reserve()
	g.allowances.Set(address, allowance, time.Minute)
}

func (g Guesses) allowance(address string) *rate.Limiter {
	if known, ok := g.allowances.Get(address); ok {
		return known.(*rate.Limiter)
	}
	return rate.NewLimiter(guessesPerSecond, guessBurst)
}
