package jsondoc

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// MaxDepth bounds nesting, and with it the stack of everything that walks a tree.
const MaxDepth = 100

// maxValues bounds the memory of one tree, which is far larger than its text when the values are tiny.
const maxValues = 2_000_000

// Parse reads JSON that a person wrote; text.Decode gives it its input. It stops at the first fault, with
// a refusal that has a line and a column. No message quotes a value, since that could be a secret;
// one about a duplicate quotes the key.
func Parse(s string) (*Value, error) {
	return (&parser{s: s}).document()
}

// ParseStored reads JSON as Python's json module does, for the files that programs wrote. The last of
// duplicate keys wins, half a surrogate pair becomes U+FFFD, and NaN and the infinities become null.
func ParseStored(s string) (*Value, error) {
	return (&parser{s: s, lenient: true}).document()
}

// ParseOwn reads JSON that the core has just written, whose size its inputs' limits have bounded already.
func ParseOwn(s string) (*Value, error) {
	return (&parser{s: s, lenient: true, values: math.MinInt, depth: -MaxDepth}).document()
}

type parser struct {
	s       string
	i       int
	depth   int
	values  int
	lenient bool
}

func (p *parser) document() (*Value, error) {
	p.space()
	if p.i == len(p.s) {
		return nil, p.fail(reason.Syntax, "there is no JSON here: the input is empty")
	}
	v, err := p.value()
	if err != nil {
		return nil, err
	}
	p.space()
	if p.i < len(p.s) {
		return nil, p.fail(reason.Syntax,
			"more text follows the end of the JSON value; remove it, or put several values in a list")
	}
	return v, nil
}

func (p *parser) fail(code reason.Code, format string, args ...any) error {
	why := reason.New(code, format, args...)
	why.Line, why.Column = text.NewLocator(p.s).Locate(p.i)
	return reason.Refusal{why}
}

func (p *parser) expected(what string) error {
	rest := p.s[p.i:]
	switch {
	case rest == "":
		return p.fail(reason.Syntax, "the JSON ends early; expected %s", what)
	case rest[0] == '/' || rest[0] == '#':
		return p.fail(reason.Syntax, "JSON has no comments; remove this one")
	case rest[0] == '\'' || strings.HasPrefix(rest, "“") || strings.HasPrefix(rest, "”"):
		return p.fail(reason.Syntax, `JSON strings need straight double quotes (")`)
	case strings.HasPrefix(rest, "\u00a0"):
		return p.fail(reason.Syntax, "this is a no-break space; type an ordinary space")
	}
	return p.fail(reason.Syntax, "expected %s", what)
}

func (p *parser) space() {
	for p.i < len(p.s) && IsSpace(p.s[p.i]) {
		p.i++
	}
}

func (p *parser) take(c byte) bool {
	if p.i < len(p.s) && p.s[p.i] == c {
		p.i++
		return true
	}
	return false
}

func (p *parser) word(w string) bool {
	if strings.HasPrefix(p.s[p.i:], w) {
		p.i += len(w)
		return true
	}
	return false
}

func (p *parser) value() (v *Value, err error) {
	p.values++
	if p.values > maxValues {
		return nil, p.fail(reason.TooLarge, "the JSON holds more than %d values; split it", maxValues)
	}
	v = &Value{Offset: p.i}
	switch {
	case p.take('"'):
		v.Kind = String
		v.Text, err = p.stringBody()
	case p.take('{'):
		v.Kind = Object
		err = p.object(v)
	case p.take('['):
		v.Kind = Array
		err = p.sequence(']', func() error {
			item, err := p.value()
			v.Items = append(v.Items, item)
			return err
		})
	case p.word("true"), p.word("false"):
		v.Kind, v.Text = Bool, p.s[v.Offset:p.i]
	case p.word("null"):
	case p.word("NaN"), p.word("Infinity"), p.word("-Infinity"):
		if !p.lenient {
			p.i = v.Offset
			err = p.fail(reason.Syntax, "JSON has no NaN or Infinity; write a number or null")
		}
	default:
		end := NumberEnd(p.s, p.i)
		if end == p.i {
			return nil, p.expected("a value")
		}
		v.Kind, v.Text, p.i = Number, p.s[p.i:end], end
	}
	return v, err
}

// sequence reads the comma-separated parts of an array or object, after its opening bracket.
func (p *parser) sequence(closer byte, part func() error) error {
	p.depth++
	if p.depth > MaxDepth {
		return p.fail(reason.TooLarge, "the JSON nests more than %d levels deep; flatten it", MaxDepth)
	}
	for p.space(); !p.take(closer); {
		if err := part(); err != nil {
			return err
		}
		p.space()
		if p.take(closer) {
			break
		}
		comma := p.i
		if !p.take(',') {
			return p.expected("a comma or " + string(closer))
		}
		p.space()
		if p.take(closer) {
			p.i = comma
			return p.fail(reason.Syntax, "JSON allows no comma before %c; remove it", closer)
		}
	}
	p.depth--
	return nil
}

func (p *parser) object(v *Value) error {
	var index keyIndex
	return p.sequence('}', func() (err error) {
		m := Member{Offset: p.i}
		if !p.take('"') {
			return p.expected("a key in double quotes")
		}
		m.Key, err = p.stringBody()
		if err != nil {
			return err
		}
		p.space()
		if !p.take(':') {
			return p.expected("a colon after the key")
		}
		p.space()
		m.Value, err = p.value()
		if err != nil {
			return err
		}
		switch earlier := index.find(v.Members, m.Key); {
		case earlier < 0:
			v.Members = append(v.Members, m)
		case p.lenient:
			v.Members[earlier].Value = m.Value
		default:
			line, _ := text.NewLocator(p.s).Locate(v.Members[earlier].Offset)
			p.i = m.Offset
			return p.fail(reason.DuplicateKey, "the key %q repeats the key %q of line %d; keep one", m.Key, m.Key, line)
		}
		return nil
	})
}

// keyIndex finds a key among an object's members: by a scan while they are few, then by a map.
type keyIndex struct{ at map[string]int }

func (x *keyIndex) find(members []Member, key string) int {
	if len(members) < 24 {
		for i := range members {
			if members[i].Key == key {
				return i
			}
		}
		return -1
	}
	if x.at == nil {
		x.at = map[string]int{}
	}
	for i := len(x.at); i < len(members); i++ {
		x.at[members[i].Key] = i
	}
	if i, ok := x.at[key]; ok {
		return i
	}
	return -1
}

// stringBody reads from after an opening quote. A string without escapes shares the input's memory.
func (p *parser) stringBody() (string, error) {
	var decoded []byte
	for from := p.i; p.i < len(p.s); {
		switch c := p.s[p.i]; {
		case c == '"':
			p.i++
			if decoded == nil {
				return p.s[from : p.i-1], nil
			}
			return string(append(decoded, p.s[from:p.i-1]...)), nil
		case c == '\\':
			decoded = append(decoded, p.s[from:p.i]...)
			r, err := p.escape()
			if err != nil {
				return "", err
			}
			decoded, from = utf8.AppendRune(decoded, r), p.i
		case c < ' ':
			return "", p.fail(reason.Syntax,
				`a string holds a line break or control character; close the string, or write \n or \t`)
		default:
			p.i++
		}
	}
	return "", p.expected("a closing quote")
}

func (p *parser) escape() (rune, error) {
	if p.i+1 < len(p.s) {
		if k := strings.IndexByte(`"\/bfnrt`, p.s[p.i+1]); k >= 0 {
			p.i += 2
			return rune("\"\\/\b\f\n\r\t"[k]), nil
		}
	}
	first, ok := codeUnit(p.s[p.i:])
	if !ok {
		return 0, p.fail(reason.Syntax, `JSON has no such escape; write \\ for a backslash`)
	}
	if utf16.IsSurrogate(first) {
		second, _ := codeUnit(p.s[p.i+6:])
		if r := utf16.DecodeRune(first, second); r != utf8.RuneError {
			p.i += 12
			return r, nil
		}
		if !p.lenient {
			return 0, p.fail(reason.Encoding, "this escape is half of a surrogate pair; write the whole character")
		}
		first = utf8.RuneError
	}
	p.i += 6
	return first, nil
}

func codeUnit(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n), err == nil
}

// NumberEnd returns the end of the longest JSON number that starts at s[i], or i when none does.
func NumberEnd(s string, i int) int {
	start := i
	if i < len(s) && s[i] == '-' {
		i++
	}
	end := digitsEnd(s, i)
	if end == i {
		return start
	}
	if s[i] == '0' {
		end = i + 1
	}
	if end < len(s) && s[end] == '.' {
		if after := digitsEnd(s, end+1); after > end+1 {
			end = after
		}
	}
	if end < len(s) && s[end]|0x20 == 'e' {
		i = end + 1
		if i < len(s) && isSign(s[i]) {
			i++
		}
		if after := digitsEnd(s, i); after > i {
			end = after
		}
	}
	return end
}

func digitsEnd(s string, i int) int {
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return i
}

// IsSpace reports whether JSON allows a byte between its tokens.
func IsSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func isSign(c byte) bool { return c == '+' || c == '-' }
