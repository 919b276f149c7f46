package ledger

import "strings"

// How an allocation can end.
const (
	Completed = "COMPLETED"
	RunFailed = "RUN_FAILED"
	RunHalted = "RUN_HALTED"
	Skipped   = "SKIPPED"
	// Ended is over, with the result unknown.
	Ended = "ENDED"
)

// Outcome maps a final state of a run or a Slurm job, in any letter case, onto an outcome.
func Outcome(word string) (string, bool) {
	word = strings.ToUpper(strings.TrimSpace(word))
	switch word {
	case Completed, RunFailed, RunHalted, Skipped, Ended:
		return word, true
	case "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE":
		return RunFailed, true
	case "HALTED", "CANCELLED", "CANCELED", "PREEMPTED", "REVOKED":
		return RunHalted, true
	}
	if strings.HasPrefix(word, "CANCELLED BY ") {
		return RunHalted, true
	}
	return "", false
}
