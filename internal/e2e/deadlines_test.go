//go:build long

package e2e_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

func TestAProfileMayCapTheTimeOfAQuery(t *testing.T) {
	t.Parallel()
	const profile = "<max_execution_time>60</max_execution_time>" +
		"<constraints><max_execution_time><max>60</max></max_execution_time></constraints>"
	capped := testkit.User{Name: "capped", Grants: "ALL ON *.*", Profile: profile}
	dsn := testkit.StartShards(t, 1, capped)[0].DSNOf(capped.Name)
	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{ClickHouse: dsn}})
	s.Launch("e", scene.Revenue)
	s.Assign("e", "someone", nil)
	require.Equal(t, 1, s.Report("e").Units())

	declare(s, M{
		"name": "db", "kind": "clickhouse", "dsn_env": testkit.Variable(t, dsn), "type": "outcome", "outcome": "o",
		"query": "SELECT arrayJoin(range(10)) AS unit, '2025-03-01' AS time",
	})
	require.Equal(t, 10, syncAll(s)["db"].Events)
	require.NoError(t, s.Erase(t.Context(), &app.Erasure{Unit: "someone"}))
}

// TestAStalledUploadMakesWay has a process of its own, since it holds up all uploads of a process.
func TestAStalledUploadMakesWay(t *testing.T) {
	t.Parallel()
	s := testkit.Serve(t, "--data", t.TempDir(), "--clickhouse", testkit.NewDatabase(t))
	stalled, err := net.Dial("tcp", strings.TrimPrefix(s.Base, "http://"))
	require.NoError(t, err)
	defer stalled.Close()
	_, err = fmt.Fprintf(stalled, "POST /v1/imports?type=outcome&name=o HTTP/1.1\r\nHost: %s\r\n"+
		"Content-Type: multipart/form-data; boundary=x\r\nContent-Length: 1000\r\n\r\n--x\r\n", stalled.RemoteAddr())
	require.NoError(t, err)
	reply, err := http.ReadResponse(bufio.NewReader(stalled), nil)
	require.NoError(t, err)
	defer reply.Body.Close()
	require.Equal(t, http.StatusRequestTimeout, reply.StatusCode)

	orders := testkit.File(t, "orders.csv", "unit,time\nu,2025-03-01T10:00:00Z\n")
	said := testkit.MustRun(t, "analyzer", "import", orders, "--type", "outcome", "--name", "o", "--url", s.Base)
	require.Contains(t, said, "Imported 1")
}
