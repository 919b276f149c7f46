// Package fastjson is the service's codec on sonic. Linking sonic adds milliseconds to a program's start,
// which a server does not notice and a command does, so only berthd imports this.
package fastjson

import "github.com/bytedance/sonic"

// Codec gives the same values as encoding/json. It trusts berth's own MarshalJSON methods to write valid JSON.
var Codec = sonic.Config{
	SortMapKeys: true, CopyString: true, ValidateString: true, NoValidateJSONMarshaler: true,
}.Froze()
