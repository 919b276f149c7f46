package http

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/berth/berth/hosts/internal/remote"

	"golang.org/x/time/rate"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/tokens"
)

// A authorized is a request whose token is good.
type authorized struct {
	*http.Request
	grant   tokens.Grant
	token   string
	account *account
}

func (v authorized) caller() service.Caller {
	// Only berth's own client tells of its host. Any other answers no inquiry.
	var host service.Host
	if v.wantsAnswer() {
		_ = json.Unmarshal([]byte(v.Header.Get(remote.HostHeader)), &host)
	}
	return service.Caller{
		User: v.grant.User, BoundTo: v.grant.Server, Client: &host, Vouched: true, Token: new(v.grant.Token()),
		Restricted: !v.grant.May(core.Administers), ReadOnly: !v.grant.May(core.Books),
	}
}

// wantsAnswer reports whether the client takes a whole service.Answer, and not only its result.
func (v authorized) wantsAnswer() bool {
	return strings.Contains(v.Header.Get("Accept"), remote.AnswerType)
}

// foreign reports whether a browser sent the request for a page of another origin. Another port of the same
// host is another origin, though it shares the cookie, so SameSite alone would not do.
func foreign(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	isElsewhere := err != nil || origin.Host != r.Host
	return r.Header.Get("Origin") != "" && isElsewhere
}

// cookieName keeps two servers on one host from replacing each other's cookie.
func cookieName(r *http.Request) string { return "berth" + (&url.URL{Host: r.Host}).Port() }

func tokenOf(r *http.Request) (token string, fromCookie bool) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token), false
	}
	if cookie, err := r.Cookie(cookieName(r)); err == nil {
		return cookie.Value, true
	}
	return "", false
}

func (s *server) guard(route route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if route.public {
			route.handle(w, authorized{Request: r})
			return
		}
		token, fromCookie := tokenOf(r)
		// No form, and no script of another origin, can send this content type without asking first.
		isJSON := strings.HasPrefix(r.Header.Get("Content-Type"), "application/json")
		couldBeForm := fromCookie && r.Method == http.MethodPost && !isJSON
		if foreign(r) || couldBeForm {
			refuse(w, http.StatusForbidden, reason.Forbidden, "requests from other web origins are refused")
			return
		}
		grant, good, err := s.Tokens.Find(token)
		if rec, ok := w.(*recorder); ok && good {
			rec.user = grant.User
		}
		// The core itself refuses a revoked token, wherever it reads the store.
		readsStore := route.op != nil && route.op.Needs&core.NeedsStore != 0
		if good && !readsStore {
			good = !s.isRevoked(r.Context(), grant, 0)
		}
		switch {
		case err != nil:
			failWith(w, remote.Problem{
				Status: http.StatusServiceUnavailable, Detail: "the server cannot read its tokens file",
			}, err)
		case !good && token == "":
			refuse(w, http.StatusUnauthorized, placement.CodeUnauthorized,
				"you are not logged in; run `berth login`, or in a script set BERTH_TOKEN or send a bearer token")
		case !good:
			refuse(w, http.StatusUnauthorized, placement.CodeUnauthorized,
				"the token is unknown or revoked; ask an admin for a new one, and run `berth login`")
		case !route.allows(grant):
			refuse(w, http.StatusForbidden, reason.Forbidden,
				"this needs a token with the role "+tokens.Roles[route.access]+", and yours has "+grant.Role)
		case !s.limiter.allow(grant.User, s.Rate):
			w.Header().Set("Retry-After", "1")
			refuse(w, http.StatusTooManyRequests, "rate_limited",
				"too many requests; slow down, or raise the server's --rate")
		default:
			account := &account{budget: &s.budget, user: grant.User}
			defer account.close()
			route.handle(w, authorized{r, grant, token, account})
		}
	})
}

// session moves a token into a cookie, where no script can read it, or takes the cookie away.
func session(w http.ResponseWriter, v authorized) {
	cookie := &http.Cookie{
		Name:     cookieName(v.Request),
		Value:    v.token,
		Path:     "/",
		MaxAge:   30 * 24 * 3600,
		HttpOnly: true,
		SameSite: http.SameSiteStrictMode,
		Secure:   v.TLS != nil || strings.HasPrefix(v.Header.Get("Origin"), "https://"),
	}
	if v.Method == http.MethodDelete {
		cookie.Value, cookie.MaxAge = "", -1
	}
	if v.Method != http.MethodGet && v.Method != http.MethodHead {
		http.SetCookie(w, cookie)
	}
	respond(w, http.StatusOK, "application/json", v.grant)
}

// DefaultRate is the requests a second that one user may make, unless the server is told otherwise.
const DefaultRate = 10_000

// A limiter lets each user run up to a second ahead of the rate.
type limiter struct {
	mu     sync.Mutex
	byUser map[string]*rate.Limiter
}

func (l *limiter) allow(user string, perSecond int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byUser == nil {
		l.byUser = map[string]*rate.Limiter{}
	}
	if l.byUser[user] == nil {
		l.byUser[user] = rate.NewLimiter(rate.Limit(perSecond), max(1, perSecond))
	}
	return l.byUser[user].Allow()
}
