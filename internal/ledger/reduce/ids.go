package reduce

import (
	"regexp"
	"strings"
	"unicode"
)

// randomBits is a little under 64, since a run of one digit is not counted in full.
const randomBits = 56

var (
	uuid = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	// word matches what can be read aloud: syllables of a few consonants and a vowel or two.
	word = regexp.MustCompile(`[A-Z]?(?:[b-df-hj-np-tv-z]{0,3}[aeiouy]{1,2}){2,}[b-df-hj-np-tv-z]{0,3}|[A-Z][a-z]{3,}|[0-9]{6,}`)
)

// isRandom reports whether a generator would not make the id twice: some 64 bits of it are not words, counters or the tool's name.
func isRandom(id, tool string) bool {
	if tool != "" {
		id = strings.ReplaceAll(id, tool, "_")
	}
	if len(id) < randomBits/6 {
		return false
	}
	if strings.Count(id, "-") >= 4 {
		id = uuid.ReplaceAllStringFunc(id, func(found string) string { return strings.ReplaceAll(found, "-", "") })
	}
	bits := 0
	for part := range strings.FieldsFuncSeq(id, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		bits += bitsIn(part)
	}
	return bits >= randomBits
}

func bitsIn(part string) int {
	var digits, lower, upper, beyondHex, changes int
	for i, r := range part {
		switch {
		case unicode.IsDigit(r):
			digits++
		case unicode.IsUpper(r):
			upper++
		default:
			lower++
		}
		if !unicode.Is(unicode.ASCII_Hex_Digit, r) {
			beyondHex++
		}
		if i > 0 && unicode.IsDigit(r) != (part[i-1] <= '9') || i > 0 && unicode.IsUpper(r) != unicode.IsUpper(rune(part[i-1])) {
			changes++
		}
	}
	switch {
	case digits == len(part) || digits == 0 && (upper == 0 || lower == 0):
		return 0
	case beyondHex == 0:
		return 4 * unpadded(part)
	// Words in camel case change case at most twice in five letters. This is the usual id, and needs no search.
	case changes*2 > len(part) && len(part) >= 20:
		return 5 * unpadded(part)
	}
	return 5 * unpadded(word.ReplaceAllString(part, ""))
}

// unpadded counts the characters, and a run of one character as two.
func unpadded(part string) (count int) {
	for i := range len(part) {
		if i < 2 || part[i] != part[i-1] || part[i] != part[i-2] {
			count++
		}
	}
	return count
}
