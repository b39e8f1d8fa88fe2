package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evenhand-ab/evenhand/internal/app"
	"github.com/evenhand-ab/evenhand/internal/cli"
)

func serviceFlags(flags *pflag.FlagSet, c *app.ServiceConfig) {
	cli.StorageFlags(flags, &c.Storage)
	flags.StringVar(&c.Listen, "listen", "127.0.0.1:8080", "`address` to serve on")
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
