// Tells a service manager how the node is, as sd_notify(3) describes.
#pragma once

namespace railyard::cli {

// Each does nothing unless NOTIFY_SOCKET is set.
void notify_ready();
void notify_reloading();
void notify_stopping();

}  // namespace railyard::cli
