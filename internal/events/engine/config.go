package engine

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"html"
	"log/slog"
	"math"
	"strconv"
	"strings"
)

const defaultMemoryLimit = 3 << 30

// Config describes an engine. MemoryLimit, Port and the extra XML take effect only
// when this process is the one that starts the child.
type Config struct {
	// Dir holds the data, and identifies the engine among processes.
	Dir string
	// Log defaults to slog.Default.
	Log *slog.Logger
	// MemoryLimit is in bytes. The default is 3 GiB.
	MemoryLimit int64
	// Port is the loopback port to listen on. The default is any free one.
	Port int
	// Password defaults to a random one, kept in Dir.
	Password string
	// ExtraXML is added inside the <clickhouse> element of the server's settings.
	ExtraXML string
	// These are added inside <profiles> and <users>.
	ExtraProfilesXML, ExtraUsersXML string
}

var (
	//go:embed config.xml
	configTemplate string
	//go:embed users.xml
	usersTemplate string
)

func (c Config) validate() error {
	switch {
	case c.Dir == "":
		return errors.New("no directory is named")
	case c.MemoryLimit < 0:
		return fmt.Errorf("memory limit %d is negative", c.MemoryLimit)
	case c.Port < 0 || c.Port > math.MaxUint16:
		return fmt.Errorf("port %d is out of range", c.Port)
	}
	return nil
}

// writeSettings writes the two files that ClickHouse reads at its start.
func (c Config) writeSettings(h home) error {
	fill := strings.NewReplacer(
		"{listen_host}", loopback,
		"{users_path}", html.EscapeString(h.path(usersFile)),
		"{memory_limit}", strconv.FormatInt(c.MemoryLimit, 10),
		"{spill_bytes}", strconv.FormatInt(c.MemoryLimit/4, 10),
		"{password_sha256}", fmt.Sprintf("%x", sha256.Sum256([]byte(c.Password))),
		"{extra}", c.ExtraXML, "{extra_profiles}", c.ExtraProfilesXML, "{extra_users}", c.ExtraUsersXML,
	)
	if err := h.write(usersFile, []byte(fill.Replace(usersTemplate))); err != nil {
		return err
	}
	return h.write(configFile, []byte(fill.Replace(configTemplate)))
}
