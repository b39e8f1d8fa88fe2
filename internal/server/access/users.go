package access

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"github.com/evenhand-ab/evenhand/internal/control/strict"
)

const (
	maxUserNameBytes = 128
	usersHeading     = "# Evenhand's users. Delete a line to remove one, or edit its role; a running service follows.\n"
)

// user is an entry of the file. One who only comes through the proxy needs no token.
type user struct {
	Name        string `json:"name"`
	Role        string `json:"role"`
	TokenSHA256 string `json:"token_sha256"`
}

type users struct {
	byToken map[digest]Caller
	// byName has the keys that foldName gives, since proxies differ in how they write an address.
	byName map[string]Caller
}

// foldName lowers A to Z and nothing else. Unicode's rules would turn the Kelvin sign into k and İ into i,
// and so let one person's name stand for another's.
func foldName(name string) string {
	folded := []byte(name)
	for i, b := range folded {
		if 'A' <= b && b <= 'Z' {
			folded[i] = b - 'A' + 'a'
		}
	}
	return string(folded)
}

func checkName(name string) error {
	if name == "" || name != strings.TrimSpace(name) || len(name) > maxUserNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("a user's name must be printable text of 1 to %d bytes, with no spaces around it", maxUserNameBytes)
	}
	return nil
}

func parseUsers(content []byte) (*users, error) {
	documents, err := strict.Documents(content)
	if err != nil {
		return nil, err
	}
	all := &users{map[digest]Caller{}, map[string]Caller{}}
	for _, document := range documents {
		var entries []user
		if err := strict.Decode(document, &entries); err != nil {
			return nil, err
		}
		for i, entry := range entries {
			if err := all.add(entry); err != nil {
				return nil, fmt.Errorf("user %d: %w", i+1, err)
			}
		}
	}
	return all, nil
}

func (u *users) add(entry user) error {
	role, err := ParseRole(entry.Role)
	if err = cmp.Or(checkName(entry.Name), err); err != nil {
		return err
	}
	caller := Caller{Name: entry.Name, Role: role, Verified: true}
	key := foldName(entry.Name)
	if _, taken := u.byName[key]; taken {
		return fmt.Errorf("%s is a user already; for a new token, delete that user's line first", entry.Name)
	}
	if u.byName[key] = caller; entry.TokenSHA256 == "" {
		return nil
	}
	sum, err := hex.DecodeString(entry.TokenSHA256)
	if err != nil || len(sum) != sha256.Size {
		return errors.New("token_sha256 must be 64 hexadecimal digits; assign token writes it")
	}
	if other, taken := u.byToken[digest(sum)]; taken {
		return fmt.Errorf("%s has the same token as %s", entry.Name, other.Name)
	}
	u.byToken[digest(sum)] = caller
	return nil
}

// AddUser appends one to a file, which it creates if need be, and returns the new token. The rest of the file stays as it was written.
func AddUser(path, name string, role Role) (token string, err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	lock := flock.New(path)
	defer func() { err = errors.Join(err, file.Close(), lock.Close()) }()
	if err := lock.Lock(); err != nil {
		return "", err
	}
	content, err := io.ReadAll(file)
	if err != nil {
		return "", err
	}
	token = "eh_" + rand.Text()
	entry := user{name, string(role), fmt.Sprintf("%x", sha256.Sum256([]byte(token)))}
	present, err := parseUsers(content)
	if err == nil {
		err = present.add(entry)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	line := fmt.Sprintf("- {name: %q, role: %s, token_sha256: %q}\n", entry.Name, entry.Role, entry.TokenSHA256)
	if len(content) == 0 {
		line = usersHeading + line
	} else if !bytes.HasSuffix(content, []byte("\n")) {
		line = "\n" + line
	}
	if then, err := parseUsers(append(content, line...)); err != nil || !maps.Equal(then.byName, present.byName) {
		return "", fmt.Errorf("cannot add a line to %s: save it as UTF-8, with each user after a dash at the start of a line", path)
	}
	if _, err := file.WriteString(line); err != nil {
		return "", err
	}
	return token, file.Sync()
}

// usersFile holds the latest state of the file that could be read.
type usersFile struct {
	path   string
	latest atomic.Pointer[users]

	reading sync.Mutex
	seen    os.FileInfo
	// fault is why the file, as seen, was not taken.
	fault error
}

func (f *usersFile) reload() error {
	f.reading.Lock()
	defer f.reading.Unlock()
	info, err := os.Stat(f.path)
	if err != nil {
		return fmt.Errorf("--users: %w; assign token creates the file", err)
	}
	if f.seen != nil && os.SameFile(f.seen, info) && f.seen.ModTime().Equal(info.ModTime()) && f.seen.Size() == info.Size() {
		return f.fault
	}
	content, err := os.ReadFile(f.path)
	if err != nil {
		return fmt.Errorf("--users: %w", err)
	}
	parsed, err := parseUsers(content)
	if f.seen, f.fault = info, nil; err != nil {
		f.fault = fmt.Errorf("%s: %w", f.path, err)
	} else {
		f.latest.Store(parsed)
	}
	return f.fault
}

// find looks at the file again for someone unknown, so that a new token works at once.
func (f *usersFile) find(in func(*users) Caller) Caller {
	if caller := in(f.latest.Load()); caller.Role != "" {
		return caller
	}
	_ = f.reload() // Follow tells of it
	return in(f.latest.Load())
}

// Follow takes up changes to the file of users each second, until ctx ends.
func (g *Gate) Follow(ctx context.Context, log *slog.Logger) {
	for failing := false; g.users != nil; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		err := g.users.reload()
		if err != nil && !failing {
			log.Error("keeping the users as they were last read", "error", err)
		}
		failing = err != nil
	}
}
