package facts

// Values has an entry for each of a call's arguments: three bytes of a digest of its name, and two of its value.
// They are that short so as to say little about any value that has more than a few possibilities.
type Values string

const (
	nameBytes  = 3
	entryBytes = nameBytes + 2
	// MaxValues bounds the arguments of one call that are compared.
	MaxValues = 32
)

// AppendValue adds an argument, given digests of its name and its value.
func AppendValue(values []byte, name, value uint32) []byte {
	value ^= value >> 16
	return append(values, byte(name>>24), byte(name>>16), byte(name>>8^name), byte(value>>8), byte(value))
}

// Arguments says how the arguments that a tool ran with compare with those that were asked for.
// The zero value means that nothing shows it.
type Arguments uint8

// The results of a comparison.
const (
	Same Arguments = iota + 1
	Changed
)

var comparisons = names[Arguments]{"", "same", "changed"}

func (a Arguments) String() string { return comparisons.name(a) }

// ParseArguments returns zero for any other word.
func ParseArguments(word string) Arguments { return comparisons.parse(word) }

// Compare looks at each argument that was asked for. Those that only the run has are its defaults.
func Compare(asked, ran Values) Arguments {
	if asked == "" || ran == "" {
		return 0
	}
	result := Same
	for rest := asked; len(rest) >= entryBytes; rest = rest[entryBytes:] {
		switch hasName, hasValue := ran.find(rest[:entryBytes]); {
		case !hasName:
			result = 0
		case !hasValue:
			return Changed
		}
	}
	return result
}

func (v Values) find(entry Values) (hasName, hasValue bool) {
	for ; len(v) >= entryBytes; v = v[entryBytes:] {
		if v[:entryBytes] == entry {
			return true, true
		}
		hasName = hasName || v[:nameBytes] == entry[:nameBytes]
	}
	return hasName, false
}
