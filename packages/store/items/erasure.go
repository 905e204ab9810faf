package items

// An Erasure says what a forgetting takes, for the tables that it does not know.
type Erasure struct {
	Holds func(text string) bool
	Items map[int64]bool // by ID, if it is not everything
	Tasks []string       // likewise
}
