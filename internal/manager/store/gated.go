package store

import (
	"context"
	"io"
	"sync/atomic"
)

// Gated returns a Bucket that is left alone until check has passed once.
func Gated(bucket Bucket, check func(context.Context) error) Bucket {
	return &gated{bucket: bucket, check: check}
}

type gated struct {
	bucket Bucket
	check  func(context.Context) error
	passed atomic.Bool
}

func (g *gated) pass(ctx context.Context) error {
	if g.passed.Load() {
		return nil
	}
	if err := g.check(ctx); err != nil {
		return err
	}
	g.passed.Store(true)
	return nil
}

func (g *gated) Create(ctx context.Context, key string, content io.Reader) error {
	if err := g.pass(ctx); err != nil {
		return err
	}
	return g.bucket.Create(ctx, key, content)
}

func (g *gated) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	if err := g.pass(ctx); err != nil {
		return nil, err
	}
	return g.bucket.Open(ctx, key)
}

func (g *gated) List(ctx context.Context, folder string) ([]Item, error) {
	if err := g.pass(ctx); err != nil {
		return nil, err
	}
	return g.bucket.List(ctx, folder)
}

func (g *gated) Walk(ctx context.Context, folder string, visit func(Item)) error {
	if err := g.pass(ctx); err != nil {
		return err
	}
	return g.bucket.Walk(ctx, folder, visit)
}

func (g *gated) Space() (Space, error) { return g.bucket.Space() }

func (g *gated) Remove(ctx context.Context, key string) error {
	if err := g.pass(ctx); err != nil {
		return err
	}
	return g.bucket.Remove(ctx, key)
}

func (g *gated) RemoveAll(ctx context.Context, folder string) error {
	if err := g.pass(ctx); err != nil {
		return err
	}
	return g.bucket.RemoveAll(ctx, folder)
}
