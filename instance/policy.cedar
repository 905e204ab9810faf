// Your own rules, in Cedar. They can only tighten Bailey's defaults:
// a `forbid` denies, and a `forbid` marked @ask shows a card every time,
// whatever you have granted. There are none to begin with.
//
//   bailey policy show > rules.cedar      then edit the file
//   bailey policy explain --file rules.cedar https://example.com
//   bailey policy set rules.cedar
//
// To use an example, remove the slashes before its lines.

// @reason("Nothing goes to this site.")
// forbid (principal, action, resource)
// when { resource.host == "example.com" || resource.host like "*.example.com" };

// @ask
// @reason("I want to see every look-up before it is made.")
// forbid (principal == Job::"errand", action, resource);

// @ask
// @reason("Deleting always needs my word.")
// forbid (principal, action, resource)
// when { context.method == "DELETE" };

// @reason("What is in my mail never goes out unencrypted.")
// forbid (principal, action, resource)
// when { context.source == "mail" && resource.via == "http" };
