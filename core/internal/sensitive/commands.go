package sensitive

import (
	"slices"
	"strings"
)

// A usage is how some tools take a password on their command line.
type usage struct {
	tools string
	// flags take it as the next word, or attached. If a separator is set, it follows a user's name and that.
	flags, separator string
	// isAttachedOnly is set where the flag alone means "ask me".
	isAttachedOnly bool
	// verb, if set, must come before the flag. With no flags, the password is the operand-th word after the verb.
	verb    string
	operand int
}

var usages = [...]usage{
	{tools: " curl curl.exe etcdctl ", flags: "-u --user -U --proxy-user", separator: ":"},
	{tools: " http https xh ", flags: "-a --auth", separator: ":"},
	{tools: " skopeo podman buildah ", flags: "--creds --src-creds --dest-creds", separator: ":"},
	{tools: " lftp ", flags: "-u", separator: ","},
	{tools: " smbclient rpcclient ", flags: "-U --user", separator: "%"},
	{tools: " mysql mysqldump mysqladmin mysqlimport mariadb mariadb-dump ", flags: "-p", isAttachedOnly: true},
	{tools: " 7z 7za rar unrar ", flags: "-p", isAttachedOnly: true},
	{tools: " sshpass mongo mongosh mongodump mongorestore cqlsh racadm cypher-shell psexec ", flags: "-p"},
	{tools: " docker podman nerdctl helm az oc cf singularity apptainer ", verb: "login", flags: "-p"},
	{tools: " ipmitool sqlcmd bcp zip unzip mosquitto_pub mosquitto_sub ", flags: "-P"},
	{tools: " redis-cli valkey-cli ", flags: "-a --pass"},
	{tools: " ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd ", flags: "-w"},
	{tools: " snmpwalk snmpget snmpset snmpbulkwalk ", flags: "-c -A -X"},
	{tools: " openssl ", flags: "-pass -passin -passout", separator: ":"},
	{tools: " plink pscp putty ", flags: "-pw"},
	{tools: " keytool ", flags: "-storepass -keypass"},
	{tools: " wandb vault bao comet ", verb: "login", operand: 1},
	{tools: " vault bao ", verb: "unseal", operand: 1},
	{tools: " ngrok ", verb: "add-authtoken", operand: 1},
	{tools: " snmp-server ", verb: "community", operand: 1},
	{tools: " rabbitmqctl ", verb: "add_user", operand: 2},
	{tools: " htpasswd ", verb: "-b", operand: 3},
	{tools: " htpasswd ", verb: "-bc", operand: 3},
	{tools: " mc ", verb: "set", operand: 4},
}

// commandLine looks at the words that follow a tool's name.
func (s *scanner) commandLine(first word, arguments []word) {
	if len(arguments) == 0 {
		return
	}
	tool := first.lower[strings.LastIndexByte(first.lower, '/')+1:]
	if tool == "echo" {
		s.piped(arguments)
	}
	if tool == "sqlplus" {
		s.afterUser(arguments[0], "/")
	}
	for _, u := range &usages {
		if !among(tool, u.tools) {
			continue
		}
		at := slices.IndexFunc(arguments, func(w word) bool { return w.text == u.verb })
		switch rest := arguments[at+1:]; {
		case u.verb != "" && at < 0:
		case u.flags != "":
			s.flagged(u, rest)
		default:
			rest = slices.DeleteFunc(slices.Clone(rest), func(w word) bool { return strings.HasPrefix(w.text, "-") })
			if len(rest) >= u.operand && isValue(rest[u.operand-1].text) && generated(rest[u.operand-1].text) {
				s.password(rest[u.operand-1])
			}
		}
	}
}

// flagged stops where another command starts, whose flags mean other things.
func (s *scanner) flagged(u usage, arguments []word) {
	for i, w := range arguments {
		if among(w.text, " | && ssh scp rsync ") {
			return
		}
		for flag := range strings.FieldsSeq(u.flags) {
			var value word
			switch {
			case w.text == flag && i+1 < len(arguments) && !u.isAttachedOnly:
				value = s.wholeQuote(arguments[i+1])
			case strings.HasPrefix(w.text, flag+"="):
				value = w.after(len(flag) + 1)
			case len(flag) == 2 && strings.HasPrefix(w.text, flag):
				value = w.after(2)
			}
			if u.separator != "" {
				s.afterUser(value, u.separator)
			} else if isValue(value.text) {
				s.password(value)
			}
		}
	}
}

// wholeQuote widens a word that opens a quote to where that closes.
func (s *scanner) wholeQuote(w word) word {
	if w.isQuoted {
		from, to := s.valueAt(w.start - 1)
		return word{text: s.text[from:to], lower: s.lower[from:to], start: from}
	}
	return w
}

func (s *scanner) afterUser(pair word, separator string) {
	user, password, found := strings.Cut(pair.text, separator)
	if found && !among(user, " env file fd ") && isValue(password) &&
		!among(asciiLower(password), " password pass token ") {
		s.password(pair.after(len(user) + 1))
	}
}

// piped finds what echo hands to a tool that reads a password.
func (s *scanner) piped(arguments []word) {
	pipe := slices.IndexFunc(arguments, func(w word) bool { return w.text == "|" })
	readsPassword := func(w word) bool { return among(w.text, " chpasswd --password-stdin --stdin -S kinit ") }
	if pipe > 0 && slices.ContainsFunc(arguments[pipe:], readsPassword) {
		value := arguments[pipe-1]
		value = value.after(strings.IndexByte(value.text, ':') + 1)
		if isValue(value.text) {
			s.password(value)
		}
	}
}
