package configwatch

import (
	"bytes"
	"fmt"
)

// CheckWhole refuses content that is the start of an earlier one, and stops in the
// middle of a line that had its end there. YAML cut like that may well parse.
func CheckWhole(path string, content, earlier []byte) error {
	rest, isStart := bytes.CutPrefix(earlier, content)
	if isStart && !bytes.HasSuffix(content, []byte("\n")) && bytes.IndexAny(rest, "\r\n") > 0 {
		return fmt.Errorf("%s stops in the middle of a line that it had before; if that is meant, end the file with a line break", path)
	}
	return nil
}
