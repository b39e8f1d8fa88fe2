package daily

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/evenhand-ab/evenhand/internal/client/remote"
	"github.com/evenhand-ab/evenhand/internal/reports/document"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Webhook posts a digest in the form that Slack's incoming webhooks take.
type Webhook struct {
	// URL is a secret, so no error or log may hold it. Empty sends nothing.
	URL string
	// ConsoleURL, if set, lets the digest link to the experiment.
	ConsoleURL string
}

var errRefused = errors.New("the webhook refused the notice")

// Check refuses an address that could never work.
func (w Webhook) Check() error {
	for flag, address := range map[string]string{"--webhook": w.URL, "--console-url": w.ConsoleURL} {
		if u, err := url.Parse(address); address != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "") {
			return errors.New(flag + " must be an http or https URL")
		}
	}
	return nil
}

// teamsHost ends the hosts of the workflows that post to Microsoft Teams.
var teamsHost = regexp.MustCompile(`\.(logic\.azure|powerplatform|powerautomate)\.com$`)

// Doubt is empty unless the address seems to take another format, and would accept a digest without showing it.
func (w Webhook) Doubt() string {
	if u, err := url.Parse(w.URL); err != nil || !teamsHost.MatchString(u.Hostname()) {
		return ""
	}
	return `--webhook posts {"text": ...}, in Slack's format. A Teams workflow shows nothing unless it posts that text`
}

// send tries a few times. After any error but errRefused, the job's next round tries again.
func (w Webhook) send(ctx context.Context, r *report.Report, occasion, action string) error {
	if w.URL == "" {
		return nil
	}
	body, err := json.Marshal(map[string]any{"text": w.digest(r, occasion, action), "mrkdwn": false, "unfurl_links": false})
	if err != nil {
		return err
	}
	_, err = backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, w.post(ctx, body) }, backoff.WithMaxTries(3))
	return err
}

// A redirect would turn the POST into a GET that delivers nothing.
var webhookClient = &http.Client{Timeout: 10 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (w Webhook) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(errRefused)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := webhookClient.Do(request)
	if err != nil {
		return fmt.Errorf("call the webhook: %w", errors.Unwrap(err)) // without the URL
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status < http.StatusMultipleChoices:
		return nil
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		err = fmt.Errorf("the webhook answered %s", response.Status)
		if wait := remote.RetryAfter(response.Header); wait > 0 {
			err = fmt.Errorf("%w; %w", err, &backoff.RetryAfterError{Duration: wait})
		}
		return err
	}
	return backoff.Permanent(fmt.Errorf("%w: %s", errRefused, response.Status))
}

// longestLine keeps a digest, with a line for each question, under the 40,000 characters at which Slack cuts it.
const longestLine = 2000

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\n", " ")

func (w Webhook) digest(r *report.Report, occasion, action string) string {
	health := document.HealthOf(r)
	lines := slices.Concat(
		[]string{fmt.Sprintf("%s, %s: %s", r.Experiment, occasion, headline(r)), r.Verdict.Reason},
		document.HarmedLines(r.Verdict),
		[]string{action, r.Description},
		[]string{fmt.Sprintf("%s. Health: %s.", report.Plural(r.Units(), "unit"), health.Status)},
	)
	for _, doubt := range health.Doubts {
		lines = append(lines, doubt.WithoutMessages().String())
	}
	if len(health.Doubts) > 0 {
		lines = append(lines, health.Rest)
	}
	if w.ConsoleURL != "" {
		lines = append(lines, strings.TrimRight(w.ConsoleURL, "/")+"/experiments/"+r.Experiment)
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	for i, line := range lines {
		lines[i] = slackLine(line)
	}
	return strings.Join(lines, "\n")
}

// headline has the most urgent first: any alarm, then the treatments to drop, and then the decision.
func headline(r *report.Report) string {
	line := strings.TrimSpace(string(r.Verdict.Decision) + " " + r.Verdict.Subject())
	line += document.Qualifiers(r.Verdict)
	if harmful := r.ToDrop(); harmful != nil {
		line = "drop " + strings.Join(harmful, ", ") + "; " + line
	}
	if alarm := document.AlarmOf(r.Verdict); alarm != "" {
		line = "ALARM: " + alarm + "; " + line
	}
	return line
}

// slackLine escapes a line, and cuts it to longestLine.
func slackLine(line string) string {
	line = slackEscaper.Replace(render.NoMentions(line))
	if len(line) <= longestLine {
		return line
	}
	line = strings.ToValidUTF8(line[:longestLine], "")
	if escape := strings.LastIndex(line, "&"); escape > strings.LastIndex(line, ";") { // it was cut in two
		line = line[:escape]
	}
	return line + "…"
}
