package detect

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evenhand-ab/evenhand/metrics"
)

// listed is an image with its file name, or a category with its name.
type listed struct{ id, name string }

type imageFields struct {
	ID       jsontext.Value `json:"id"`
	FileName jsontext.Value `json:"file_name"`
}

func (f imageFields) parse() (listed, error) {
	id, err := parseID("id", f.ID)
	return listed{id, textOf(f.FileName)}, err
}

type categoryFields struct {
	ID   jsontext.Value `json:"id"`
	Name jsontext.Value `json:"name"`
}

func (f categoryFields) parse() (listed, error) {
	id, err := parseID("id", f.ID)
	return listed{id, textOf(f.Name)}, err
}

// annotation is an object or a detection.
type annotation struct {
	image, category string
	box             metrics.Box
	area            float64
	score           float64 // NaN if there is none
	crowd           bool
}

type annotationFields struct {
	Image    jsontext.Value `json:"image_id"`
	Category jsontext.Value `json:"category_id"`
	Box      jsontext.Value `json:"bbox"`
	Area     jsontext.Value `json:"area"`
	Score    jsontext.Value `json:"score"`
	Crowd    jsontext.Value `json:"iscrowd"`
}

func (f annotationFields) parse() (a annotation, err error) {
	if a.image, err = parseID("image_id", f.Image); err != nil {
		return a, err
	}
	if a.category, err = parseID("category_id", f.Category); err != nil {
		return a, err
	}
	if a.box, err = parseBox(f.Box); err != nil {
		return a, err
	}
	if a.area, err = optionalNumber("area", f.Area, a.box.Width*a.box.Height); err != nil {
		return a, err
	}
	if a.area < 0 {
		return a, fmt.Errorf("area %s is negative", shown(f.Area))
	}
	if a.score, err = optionalNumber("score", f.Score, math.NaN()); err != nil {
		return a, err
	}
	a.crowd, err = parseCrowd(f.Crowd)
	return a, err
}

// textOf returns a string without its quotes, nothing for null, and any other value as written.
func textOf(v jsontext.Value) string {
	switch v.Kind() {
	case 'n':
		return ""
	case '"':
		text, _ := jsontext.AppendUnquote(nil, v) // the decoder has checked it
		return string(text)
	}
	return string(v)
}

// shown fits a value on one line of a message.
func shown(v jsontext.Value) string {
	return fmt.Sprintf("%.80s", strings.Join(strings.Fields(string(v)), " "))
}

// parseID makes 7, 7.0 and "7" the same id. Integers stay text, since some outgrow a float.
func parseID(field string, v jsontext.Value) (string, error) {
	id := textOf(v)
	switch kind := v.Kind(); {
	case id == "":
		return "", fmt.Errorf("%s is missing", field)
	case kind == '"' || kind == '0' && !strings.ContainsAny(id, ".eE"):
		return id, nil
	}
	if x, ok := finite(v); ok && x == math.Trunc(x) {
		return strconv.FormatFloat(x, 'f', 0, 64), nil
	}
	return "", fmt.Errorf("%s must be a whole number or text, not %s", field, shown(v))
}

// finite takes quoted numbers too, as Python's default=str writes NumPy's.
func finite(v jsontext.Value) (float64, bool) {
	x, err := strconv.ParseFloat(strings.TrimSpace(textOf(v)), 64)
	return x, err == nil && !math.IsNaN(x) && !math.IsInf(x, 0)
}

func optionalNumber(field string, v jsontext.Value, otherwise float64) (float64, error) {
	if textOf(v) == "" {
		return otherwise, nil
	}
	if x, ok := finite(v); ok {
		return x, nil
	}
	return 0, fmt.Errorf("%s must be a finite number, not %s", field, shown(v))
}

func parseBox(v jsontext.Value) (metrics.Box, error) {
	if textOf(v) == "" {
		return metrics.Box{}, errors.New("bbox is missing")
	}
	var parts []jsontext.Value
	var numbers [4]float64
	ok := jsonv2.Unmarshal(v, &parts) == nil && len(parts) == len(numbers)
	for i := 0; ok && i < len(parts); i++ {
		numbers[i], ok = finite(parts[i])
	}
	box := metrics.Box{X: numbers[0], Y: numbers[1], Width: numbers[2], Height: numbers[3]}
	switch {
	case !ok:
		return box, fmt.Errorf("bbox must be 4 numbers, [x, y, width, height], not %s", shown(v))
	case box.Width < 0 || box.Height < 0:
		return box, fmt.Errorf("bbox %s has a negative size; it is read as [x, y, width, height]", shown(v))
	}
	return box, nil
}

func parseCrowd(v jsontext.Value) (bool, error) {
	switch strings.ToLower(textOf(v)) {
	case "", "0", "0.0", "false":
		return false, nil
	case "1", "1.0", "true":
		return true, nil
	}
	return false, fmt.Errorf("iscrowd must be 0, 1, true or false, not %s", shown(v))
}

// compareIDs puts integers first, by value, and then the rest bytewise.
func compareIDs(a, b string) int {
	x, errA := strconv.ParseInt(a, 10, 64)
	y, errB := strconv.ParseInt(b, 10, 64)
	switch {
	case errA == nil && errB == nil:
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
	case errA == nil:
		return -1
	case errB == nil:
		return 1
	}
	return cmp.Compare(a, b)
}
