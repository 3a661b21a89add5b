package web

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/page"
)

// Tokens says who may see what. A nil Tokens admits everyone.
type Tokens struct{ entries []token }

// token has only digests, so that every comparison takes the same time.
type token struct {
	bearer, cookie [sha256.Size]byte
	scope          []facts.Attribute
}

// minTokenLength is too long to guess, if the token is random.
const minTokenLength = 16

// ReadTokens reads a file in which each line is a token, and any number of KEY=VALUE. No error quotes the file.
func ReadTokens(path string) (*Tokens, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tokens, lines := &Tokens{}, bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimSpace(lines.Text())
		if line == "" || line[0] == '#' {
			continue
		}
		if err := tokens.add(field.FindAllString(line, -1)); err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", path, number, err)
		}
	}
	if len(tokens.entries) == 0 {
		return nil, cmp.Or(lines.Err(), fmt.Errorf("%s has no token", path))
	}
	return tokens, lines.Err()
}

// field may have spaces between double quotes.
var field = regexp.MustCompile(`(?:"[^"]*"|\S)+`)

func (ts *Tokens) add(fields []string) error {
	secret := fields[0]
	t := token{bearer: sha256.Sum256([]byte(secret)), cookie: sha256.Sum256([]byte(cookieOf(secret)))}
	switch {
	case len(secret) < minTokenLength || strings.Contains(strings.TrimRight(secret, "="), "="):
		return fmt.Errorf("it must start with a token of %d characters or more; `openssl rand -hex 16` makes one", minTokenLength)
	case slices.ContainsFunc(ts.entries, func(other token) bool { return other.bearer == t.bearer }):
		return errors.New("an earlier line has the same token")
	}
	for i, text := range fields[1:] {
		limit, err := query.ParseCondition(strings.ReplaceAll(text, `"`, ""))
		if err != nil || !query.IsOfOwner(limit.Key) {
			return fmt.Errorf(`limit %d must be KEY=VALUE or KEY="TWO WORDS", for a dimension, service.name or agent`, i+1)
		}
		if slices.ContainsFunc(t.scope, func(other facts.Attribute) bool { return other.Key == limit.Key }) {
			return errors.New("it has one key twice, and all of a token's limits must hold; make a token for each value")
		}
		t.scope = append(t.scope, limit)
	}
	ts.entries = append(ts.entries, t)
	return nil
}

// Keys returns those that limit some token.
func (ts *Tokens) Keys() (keys []string) {
	for _, t := range cmp.Or(ts, &Tokens{}).entries {
		for _, limit := range t.scope {
			keys = append(keys, limit.Key)
		}
	}
	return keys
}

const cookieName = "agent_ledger"

// cookieOf does not give the token away, and stays valid for as long as the token does.
func cookieOf(secret string) string {
	sum := sha256.Sum256([]byte(cookieName + " " + secret))
	return hex.EncodeToString(sum[:])
}

// find compares with every token, whichever it is.
func (ts *Tokens) find(bearer, cookie string) (scope []facts.Attribute, found bool) {
	bearerSum, cookieSum := sha256.Sum256([]byte(bearer)), sha256.Sum256([]byte(cookie))
	for _, t := range ts.entries {
		if subtle.ConstantTimeCompare(t.bearer[:], bearerSum[:])|subtle.ConstantTimeCompare(t.cookie[:], cookieSum[:]) == 1 {
			scope, found = t.scope, true
		}
	}
	return scope, found
}

func (ts *Tokens) admit(r *http.Request) (scope []facts.Attribute, admitted bool) {
	if ts == nil {
		return nil, true
	}
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return ts.find(strings.TrimSpace(secret), "")
	}
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return nil, false
	}
	return ts.find("", cookie.Value)
}

// refuse asks for a token, with which a person goes on to the next address.
func refuse(w http.ResponseWriter, r *http.Request, next, why string) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	if isForPrograms(r) {
		why = "send a token, as Authorization: Bearer TOKEN"
	}
	writeFailure(w, r, &failure{http.StatusUnauthorized, why}, &page.Served{Title: "Sign in", SignIn: next})
}

const (
	maxFormBytes = 16 << 10
	signedInFor  = 30 * 24 * time.Hour
)

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	secret, next := strings.TrimSpace(r.PostFormValue("token")), "/"
	// Only an address of ours, since a browser reads //name and /\name as another site's.
	if asked := r.PostFormValue("next"); ownAddress.MatchString(asked) {
		next = asked
	}
	if _, known := s.Tokens.find(secret, ""); !known {
		refuse(w, r, next, "that token is not known")
		return
	}
	setCookie(w, r, cookieOf(secret), int(signedInFor/time.Second))
	http.Redirect(w, r, next, http.StatusSeeOther)
}

var ownAddress = regexp.MustCompile(`^/([a-z0-9]+(/[a-z0-9]+)*)?(\?[!-~]*)?$`)

func signOut(w http.ResponseWriter, r *http.Request) {
	setCookie(w, r, "", -1)
	w.Header().Set("Clear-Site-Data", `"cache"`)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	})
}
