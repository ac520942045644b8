package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"agentrun.dev/agentrun/internal/manager/store"
)

const measureEvery = 15 * time.Second

var (
	volumeSize = registered.NewGaugeVec(prometheus.GaugeOpts{
		Name: "agentrun_store_volume_size", Help: "The size of the store's volume, in bytes and in files. A bucket has none.",
	}, []string{"unit"})
	volumeFree = registered.NewGaugeVec(prometheus.GaugeOpts{
		Name: "agentrun_store_volume_free", Help: "What is free of the store's volume, in bytes and in files.",
	}, []string{"unit"})
	shareUsed = registered.NewGauge(prometheus.GaugeOpts{
		Name: "agentrun_store_share_used_ratio", Help: "The part of its share of the store that the fullest namespace holds. It may read 0 below 0.6.",
	})
)

// Room measures how full the store is, while this manager is the leader.
type Room struct{ Store *store.Store }

// Start measures until ctx ends.
func (r Room) Start(ctx context.Context) error {
	for {
		room := r.Store.Fullest(ctx)
		shareUsed.Set(room.ShareUsed())
		setVolume("bytes", room.Volume.Total.Bytes, room.Volume.Free.Bytes)
		setVolume("files", room.Volume.Total.Files, room.Volume.Free.Files)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(measureEvery):
		}
	}
}

func setVolume(unit string, total, free int64) {
	if total > 0 {
		volumeSize.WithLabelValues(unit).Set(float64(total))
		volumeFree.WithLabelValues(unit).Set(float64(free))
	}
}
