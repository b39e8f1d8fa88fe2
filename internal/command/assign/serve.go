package assign

import (
	"errors"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

func serviceFlags(flags *pflag.FlagSet, c *app.ServiceConfig) {
	cli.StorageFlags(flags, &c.Storage)
	cli.SourcesFlag(flags, &c.Storage)
	cli.WebhookFlags(flags, &c.Webhook)
	flags.StringVar(&c.Listen, "listen", "127.0.0.1:8080", "`address` to serve on; without tokens it must be loopback")
	flags.StringArrayVar(&c.Access.AdminTokens, "admin-token", nil, "a `token` that reaches everything; repeat it, or use commas, for several")
	flags.StringArrayVar(&c.Access.SDKTokens, "sdk-token", nil, "a `token` that reaches decisions, events and the snapshot; likewise")
	flags.StringVar(&c.Access.Users, "users", "", "the `file` of named users and their roles, which assign token writes")
	flags.StringVar(&c.Access.TrustedHeader, "trusted-header", "", "the `header` in which a proxy for single sign-on names the user")
	flags.StringArrayVar(&c.Access.TrustedProxies, "trusted-proxy", nil, "the `CIDR` range of that proxy; the header counts from no other address")
	flags.StringVar(&c.Access.TrustedRole, "trusted-role", "", "the `role` of a name in that header which --users lacks (default: refused)")
	flags.StringArrayVar(&c.Access.AllowOrigins, "allow-origin", nil,
		"an `origin` whose pages may call as the role browser, such as https://shop.example.com")
	flags.IntVar(&c.Access.BrowserRate, "browser-rate", access.DefaultBrowserRate,
		"the `number` of requests and events a second that the role browser may send from one address")
	flags.StringArrayVar(&c.Access.BrowserProxies, "browser-proxy", nil,
		"the `CIDR` range of a load balancer that gives that address in X-Forwarded-For")
	flags.StringVar(&c.TLSCert, "tls-cert", "", "serve HTTPS with the certificate in this `file`")
	flags.StringVar(&c.TLSKey, "tls-key", "", "the `file` of that certificate's key")
	flags.BoolVar(&c.NoDaily, "no-daily", false, "leave the daily job to analyzer daily, as --redis does")
	flags.Func("spool-limit", "the most unshipped events to keep on disk, as a `size` (default 8GiB)", func(text string) error {
		size, err := humanize.ParseBytes(text)
		if c.SpoolLimit = int64(size); err != nil || c.SpoolLimit <= 0 {
			return errors.New("give a size such as 500MB or 8GiB")
		}
		return nil
	})
	flags.DurationVar(&c.StickyTimeout, "sticky-timeout", app.DefaultStickyTimeout, "how long a sticky decision waits for the store")
}

func serveCommand() *cobra.Command {
	var config app.ServiceConfig
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the service", Args: cli.Needs(),
		Long: "Run the service. Every flag can also be set as EVENHAND_NAME in the environment.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, err := app.Start(cmd.Context(), config)
			if err != nil {
				return err
			}
			service.Log.Info("serving", "url", service.URL, "data", config.Data)
			return service.Wait(cmd.Context())
		},
	}
	serviceFlags(cmd.Flags(), &config)
	return cmd
}
