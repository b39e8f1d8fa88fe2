package table

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// maxSharedStrings bounds the memory that their places take, at 4 bytes each.
const maxSharedStrings = 20_000_000

// sharedStrings holds the texts that a workbook's cells refer to by number. They wait in the temporary folder.
type sharedStrings struct {
	// texts is nil in a workbook that has none.
	texts *source
	// ends has the offset at which each text ends. All fit, since a workbook unpacks to at most 2 GiB.
	ends []uint32
}

func (b *workbook) readSharedStrings() (err error) {
	if b.parts[sharedStringsPart] == nil {
		return nil
	}
	b.shared.texts, err = spillFrom(func(file io.Writer) error {
		out := bufio.NewWriter(file)
		var text richText
		var end uint32
		err := b.eachToken(sharedStringsPart, func(token xml.Token) error {
			if element, _ := token.(xml.EndElement); element.Name.Local != "si" {
				return text.see(token)
			}
			if len(b.shared.ends) == maxSharedStrings {
				return fmt.Errorf("has more than the limit of %s; %s", count(maxSharedStrings, "text"), saveAsCSV)
			}
			written, err := out.WriteString(unescape(text.take()))
			end += uint32(written)
			b.shared.ends = append(b.shared.ends, end)
			return err
		})
		if err != nil {
			return err
		}
		return out.Flush()
	})
	return err
}

func (s *sharedStrings) close() {
	if s.texts != nil {
		_ = s.texts.file.Close() // it was only a copy
	}
}

func (s *sharedStrings) place(index int) (start, length int64) {
	if index > 0 {
		start = int64(s.ends[index-1])
	}
	return start, int64(s.ends[index]) - start
}

func (s *sharedStrings) read(index int) (string, error) {
	start, length := s.place(index)
	text := make([]byte, length)
	_, err := s.texts.file.ReadAt(text, start)
	return string(text), err
}

// richText gathers the text of one cell or shared string, which may come in several runs.
type richText struct {
	text []byte
	// inText is set inside <t> or <v>, and inPhonetic inside <rPh>, which only says how to pronounce the text.
	inText, inPhonetic bool
}

func (r *richText) see(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		r.mark(token.Name.Local, true)
	case xml.EndElement:
		r.mark(token.Name.Local, false)
	case xml.CharData:
		if r.inText && !r.inPhonetic {
			r.text = append(r.text, token...)
		}
	}
	if len(r.text) > MaxRowBytes {
		return errors.New("has a cell that is longer than the limit of 1 MiB")
	}
	return nil
}

func (r *richText) mark(element string, inside bool) {
	switch element {
	case "t", "v":
		r.inText = inside
	case "rPh":
		r.inPhonetic = inside
	}
}

// take returns the text so far, and starts afresh.
func (r *richText) take() string {
	text := string(r.text)
	r.text = r.text[:0]
	return text
}

var escapedCharacter = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// unescape reads the form in which a workbook stores what XML cannot hold, such as _x000D_ for a carriage return.
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapedCharacter.ReplaceAllStringFunc(text, func(escape string) string {
		character, _ := strconv.Unquote(`"\u` + escape[len("_x"):len("_x0000")] + `"`) // half of a pair gives nothing
		return character
	})
}
