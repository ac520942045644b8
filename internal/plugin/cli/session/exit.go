package session

// ExitError ends the plugin with a status of its own.
type ExitError struct {
	Status int
	// Message is empty if all has been said.
	Message string
}

func (e ExitError) Error() string { return e.Message }
