package metrics

import "github.com/prometheus/client_golang/prometheus"

// NotificationOutcome is what came of an attempt to deliver a notification.
type NotificationOutcome string

// Only a notification that has failed is tried again.
const (
	NotificationDelivered NotificationOutcome = "delivered"
	NotificationFailed    NotificationOutcome = "failed"
	NotificationRefused   NotificationOutcome = "refused"
	NotificationExpired   NotificationOutcome = "expired"
)

var (
	notifications = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "agentrun_notifications_total", Help: "Attempts to deliver a notification. Refused and expired ones are given up.",
	}, []string{"receiver", "outcome"})
	pendingNotifications = registered.NewGaugeVec(prometheus.GaugeOpts{
		Name: "agentrun_notifications_pending", Help: "Notifications that a receiver has not taken yet.",
	}, []string{"receiver"})
	// A vector without labels is absent until it is set, as it is where no file is configured.
	notificationConfigValid = registered.NewGaugeVec(prometheus.GaugeOpts{
		Name: "agentrun_notification_config_valid", Help: "1 if the file of receivers is valid or absent, and else 0.",
	}, nil)
)

// AddReceiver starts a receiver's series at 0.
func AddReceiver(receiver string) {
	pendingNotifications.WithLabelValues(receiver)
	for _, outcome := range []NotificationOutcome{NotificationDelivered, NotificationFailed, NotificationRefused, NotificationExpired} {
		notifications.WithLabelValues(receiver, string(outcome))
	}
}

// CountNotification counts one attempt.
func CountNotification(receiver string, outcome NotificationOutcome) {
	notifications.WithLabelValues(receiver, string(outcome)).Inc()
}

// SetPendingNotifications sets the length of a receiver's queue.
func SetPendingNotifications(receiver string, pending int) {
	pendingNotifications.WithLabelValues(receiver).Set(float64(pending))
}

// SetNotificationConfigValid says whether the file of receivers could be read.
func SetNotificationConfigValid(valid bool) {
	value := 0.0
	if valid {
		value = 1
	}
	notificationConfigValid.WithLabelValues().Set(value)
}
