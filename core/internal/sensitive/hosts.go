package sensitive

import (
	"slices"
	"strconv"
	"strings"
)

// serviceDomains are those under which a cloud serves its customers' resources, never its manuals.
const serviceDomains = " scw.cloud scaleway.app api.scaleway.com amazonaws.com amazonaws.com.cn on.aws " +
	"cloudfront.net awsapprunner.com elasticbeanstalk.com " +
	"googleapis.com run.app cloudfunctions.net appspot.com pkg.dev gcr.io firebaseio.com core.windows.net " +
	"database.windows.net cache.windows.net " +
	"servicebus.windows.net database.azure.com documents.azure.com cloudapp.azure.com openai.azure.com " +
	"vault.azure.net azurecr.io azmk8s.io azurewebsites.net " +
	"digitaloceanspaces.com ondigitalocean.com r2.cloudflarestorage.com backblazeb2.com wasabisys.com " +
	"linodeobjects.com vultrobjects.com " +
	"cloud.ovh.net k8s.ovh.net your-objectstorage.com your-storagebox.de your-server.de exo.io oraclecloud.com " +
	"aliyuncs.com storjshare.io " +
	"appdomain.cloud mongodb.net aivencloud.com neon.tech supabase.co redislabs.com redis-cloud.com upstash.io " +
	"confluent.cloud cloudamqp.com " +
	"snowflakecomputing.com clickhouse.cloud hashicorp.cloud herokuapp.com ts.net home.arpa internal local " +
	"localdomain lan corp intranet svc "

// serviceLabels begin the name of a service on any domain.
const serviceLabels = " minio api db pg postgres postgresql mysql mariadb mongo mongodb redis kafka rabbitmq mq " +
	"broker vault bao openbao k8s kube etcd smtp ldap vpn bastion "

const fileExtensions = " go py js ts c h rs java sh md txt json yaml yml toml tf conf cfg ini log pdf html xml csv " +
	"env sql gz zip png cc hh cpp hpp rb "

// notHosts begin the names of manuals, of files such as config.local, and of packages such as jdk.internal.
const notHosts = " docs www learn help env settings config conf rc jail dockerfile makefile compose docker-compose " +
	"values application appsettings site setup com org io net jdk sun java javax threading self this "

// services are names of software that a team runs itself. A host that follows one is the team's own.
const services = "ldap smtp postgres mysql redis kafka broker minio grafana prometheus kibana jenkins mlflow jupyter " +
	"jupyterhub airflow keycloak slurm nfs nas vpn "

// ownLabels are parts of the names that teams give their own machines and services.
const ownLabels = " prod prd production stage staging stg dev test qa uat int internal corp intra lan ad " +
	"gpu node host srv server login " +
	"head nas nfs storage backup sql cache queue gw gateway proxy lb jump bmc ipmi idrac ilo mgmt cluster hpc slurm " +
	"elastic harbor registry argocd llm vllm inference ollama s3 " + services

func isServiceHost(host string) bool {
	first, rest, _ := strings.Cut(host, ".")
	last := host[strings.LastIndexByte(host, '.')+1:]
	if len(host) > 253 || first == "" || rest == "" || !all(last, isLetter) || among(last, fileExtensions) ||
		among(first, notHosts) {
		return false
	}
	namesService := first == "s3" || among(strings.TrimRight(first, "0123456789-"), serviceLabels)
	if strings.Contains(rest, ".") && len(last) > 1 && namesService {
		return true
	}
	for more := true; more; _, host, more = strings.Cut(host, ".") {
		if among(host, serviceDomains) {
			return true
		}
	}
	return false
}

func hasTopLevelDomain(host string) bool {
	at := strings.LastIndexByte(host, '.')
	last := host[at+1:]
	isCountry := len(last) == 2 && all(last, isLower) && !among(last, fileExtensions)
	isGeneric := among(last,
		" com org net edu gov mil int info biz cloud dev app tech xyz site online systems example test home ")
	isTopLevel := isCountry || isGeneric
	return at > 0 && isTopLevel
}

// isOwnHost reports whether a name is like that of one machine or one deployment: gpu07.cs.example.edu.
func isOwnHost(host string) bool {
	labels := strings.Split(host, ".")
	if len(labels) < 3 || len(host) > 253 || !hasTopLevelDomain(host) || among(labels[0], notHosts) {
		return false
	}
	isOwn := func(part string) bool {
		part = strings.TrimRight(part, "0123456789")
		return among(part, ownLabels) || among(part, serviceLabels)
	}
	number := len(labels[0]) - len(strings.TrimRight(labels[0], "0123456789"))
	startsAsOwn := slices.ContainsFunc(strings.Split(labels[0], "-"), isOwn) && labels[0] != "dev"
	isNumbered := number >= 2 && number <= 3 && isLetter(labels[0][0])
	return startsAsOwn || isNumbered || slices.ContainsFunc(labels[1:len(labels)-2], isOwn)
}

// addresses finds hosts and IP addresses outside URLs.
func (s *scanner) addresses() {
	if !strings.ContainsAny(s.text, `.:@\`) {
		return
	}
	for start, end := range runs(s.lower, isHost) {
		if !s.inLinkOrID(start) {
			s.address(start, end)
		}
	}
	for start, end := range runs(s.text, func(c byte) bool { return isAlnum(c) || c == ':' }) {
		if isIPv6(s.text[start:end]) && !s.inLinkOrID(start) {
			s.add(Endpoint, "an IPv6 address", start, end)
		}
	}
}

func (s *scanner) address(start, end int) {
	host := strings.Trim(s.lower[start:end], ".-")
	port, portEnd := s.portAt(end)
	isMail := start > 0 && s.text[start-1] == '@'
	switch {
	case host == "":
	case isIPv4(host):
		if port > 0 || !s.isVersion(start, end) {
			s.add(Endpoint, "an IP address", start, portEnd)
		}
	case port == 0 && start > 1 && s.text[start-1] == '/' && isAlnum(s.text[start-2]):
		// It is a file in a folder.
	case isServiceHost(host):
		s.add(Endpoint, "a service's host name", start, portEnd)
	case port > 0 && takesPort(s.text[start:end], port):
		s.add(Endpoint, "a host and port", start, portEnd)
	case s.isShare(start, end):
		s.add(Endpoint, "a host and path", start, end)
	case isMail && s.isLogin(start, end), !isMail && isOwnHost(host), !isMail && s.isNamedHost(start, end):
		s.add(Endpoint, "a host name", start, end)
	}
}

// isShare reports whether a name is the host in nas01:/export, \\nas01\share or //nas01/share.
func (s *scanner) isShare(start, end int) bool {
	host, before, after := s.lower[start:end], s.text[:start], s.text[end:]
	isLikeHost := isLetter(host[0]) && (isDigit(host[len(host)-1]) || hasTopLevelDomain(host) || among(host, ownLabels))
	startsWord := start == 0 || strings.IndexByte(" \t\n\"'`(=@", s.text[start-1]) >= 0
	if len(after) > 2 && after[:2] == ":/" && isAlnum(after[2]) {
		return startsWord &&
			(isLikeHost || s.nearest(start, 4, " mount mounts mounted nfs rsync scp sshfs export ") == 0)
	}
	isWindowsShare := len(host) > 2 && strings.HasSuffix(before, `\\`) && strings.HasPrefix(after, `\`) &&
		!strings.HasSuffix(before, `:\\`)
	isSambaShare := isLikeHost && strings.HasSuffix(before, " //") && strings.HasPrefix(after, "/")
	return isWindowsShare || isSambaShare
}

// isLogin tells ssh ml@gpu07 from an address for mail.
func (s *scanner) isLogin(start, end int) bool {
	host := strings.Trim(s.lower[start:end], ".-")
	if !isLetter(host[0]) || among(host, " host hostname server github.com gitlab.com bitbucket.org openssh.com ") {
		return false
	}
	// A licence server is written 27000@host.
	user := s.text[max(0, start-40) : start-1]
	user = user[strings.LastIndexAny(user, " =")+1:]
	if len(user) >= 4 && len(user) <= 5 && all(user, isDigit) {
		return true
	}
	isUnlikeMail := strings.Count(host, ".") != 1 || strings.HasPrefix(s.text[end:], ":")
	followsCommand := s.nearest(start, 7, " ssh scp sftp rsync mosh sshfs ", " mail email contact ask ") == 0
	isTarget := followsCommand && isUnlikeMail
	return isOwnHost(host) || isTarget
}

// isNamedHost reports whether the words before a domain name say that something runs there.
func (s *scanner) isNamedHost(start, end int) bool {
	host := strings.Trim(s.lower[start:end], ".-")
	first, _, _ := strings.Cut(host, ".")
	if strings.Count(host, ".") < 2 || !hasTopLevelDomain(host) || among(first, notHosts) || isDocument(host, "") {
		return false
	}
	return s.nearest(start, 4,
		" host hostname fqdn endpoint address ssh sftp telnet ping connect connects reach reachable lives runs "+
			"running hosted served listens listening mount server proxy relay h rdp vnc "+
			"registry node gateway database "+services,
		" see visit docs documentation website site pricing from by ") == 0
}

func (s *scanner) portAt(at int) (port, end int) {
	if at == len(s.text) || s.text[at] != ':' {
		return 0, at
	}
	digits := strings.TrimRight(s.text[at+1:skip(s.text, at+1, isHost)], ".")
	port, err := strconv.Atoi(digits)
	if err != nil || port < 20 || port > 65535 || digits[0] == '0' {
		return 0, at
	}
	return port, at + 1 + len(digits)
}

// takesPort tells db-01:5432 from postgres:16, ISO9001:2015 and main.go:120.
func takesPort(host string, port int) bool {
	if i := strings.LastIndexByte(host, '.'); i >= 0 {
		return len(host)-i > 2 && all(host[i+1:], isLetter) && !among(host[i+1:], fileExtensions)
	}
	if among(strconv.Itoa(port), " 22 80 ") {
		isLikeHost := strings.Contains(host, "host") || strings.ContainsAny(host, "-0123456789")
		return isLower(host[0]) && isLikeHost
	}
	isServicePort := port >= 2222 || among(strconv.Itoa(port), " 389 443 587 636 993 1433 1521 1883 2049 2181 ")
	isSetting := among(asciiLower(host), " port ports tcp udp gpu mps mem memory vlan id uid gid ")
	return isLetter(host[0]) && count(host, isLower) > 1 && !isSetting && isServicePort
}
