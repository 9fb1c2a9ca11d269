//! What both servers do with their socket.

use std::net::{IpAddr, SocketAddr};

use axum::Router;
use axum::http::{HeaderMap, header};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use crate::Error;

pub(crate) struct Socket {
    listener: TcpListener,
    pub address: SocketAddr,
}

impl Socket {
    pub(crate) async fn bind(address: SocketAddr) -> Result<Self, Error> {
        let failed = |cause| Error::Listen { address, cause };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        Ok(Self {
            address: listener.local_addr().map_err(failed)?,
            listener,
        })
    }

    /// Serves until `stop` completes, and then finishes the requests in flight.
    pub(crate) async fn serve(
        self,
        router: Router,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), Error> {
        // A connection that refuses this option still works.
        let listener = self
            .listener
            .tap_io(|connection| _ = connection.set_nodelay(true));
        axum::serve(listener, router)
            .with_graceful_shutdown(stop)
            .await
            .map_err(|cause| Error::Listen {
                address: self.address,
                cause,
            })
    }
}

/// Whether the request was addressed to this machine by name. A web page that points its own name at loopback is not.
pub(crate) fn is_addressed_to_loopback(headers: &HeaderMap) -> bool {
    let authority = headers
        .get(header::HOST)
        .and_then(|host| axum::http::uri::Authority::try_from(host.as_bytes()).ok());
    authority.is_some_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost")
            || host
                .parse()
                .is_ok_and(|address: IpAddr| address.is_loopback())
    })
}
