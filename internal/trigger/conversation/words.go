package conversation

// The words of api/v1 that the gateway passes on. That package is not imported, since the listener
// shares its program with the workers, and each of those would pay for it in memory.
const (
	phasePending    = "Pending"
	phaseInProgress = "InProgress"
	phaseWaiting    = "WaitingForEvents"
	phaseBlocked    = "Blocked"
	phaseSuccess    = "Success"
	phaseError      = "Error"
	phaseCancelled  = "Cancelled"

	reasonStarting   = "Starting"
	reasonTaskFailed = "TaskFailed"

	checksPending = "Pending"
	checksPassed  = "Passed"
	checksFailed  = "Failed"
	checksNone    = "None"
)

func (d *decision) done() bool {
	phase := d.Run.GetPhase()
	return phase == phaseSuccess || phase == phaseError || phase == phaseCancelled
}
