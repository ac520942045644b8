package v1

// Outbox holds a run's notifications until the administrator's receivers have them.
type Outbox struct {
	// queued is the number of the last notification that had a receiver.
	Queued int32 `json:"queued,omitempty"`

	// pending are the notifications that some receiver has not taken yet, oldest first.
	Pending []PendingNotification `json:"pending,omitempty"`
}

// PendingNotification is a notification on its way to receivers.
type PendingNotification struct {
	// number counts the run's pushed notifications from 1.
	Number int32 `json:"number"`

	Notification `json:",inline"`

	// reason is the run's reason at the time.
	Reason string `json:"reason,omitempty"`

	// blockedActionID is the id of the question or approval that it tells of.
	BlockedActionID string `json:"blockedActionID,omitempty"`

	// receivers names those that still need it, or is "*" until they can be known.
	Receivers []string `json:"receivers"`
}
