//! HTTP: each stage at which a task can fail has its own status.

use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use bounded_executor::{Metrics, Rejected, TaskError};
use serde::Serialize;
use task_postgres::RelayProbe;

use crate::orders::{NewOrder, Order, OrdersProxy, User};

pub fn router(orders: OrdersProxy, metrics: Metrics, relays: [RelayProbe; 2]) -> Router {
    let scrape = async move || {
        (
            [(header::CONTENT_TYPE, Metrics::CONTENT_TYPE)],
            metrics.render(),
        )
    };
    // A relay also reports a database that it cannot reach, so this needs no query.
    let ready = async move || {
        let health = relays.iter().try_for_each(RelayProbe::health);
        health
            .map(|()| "ready\n")
            .map_err(|error| Problem::Unavailable(error.to_string()))
    };
    Router::new()
        .route("/orders", post(place))
        .route("/orders/{id}/pay", post(pay))
        .route("/ready", get(ready))
        .route("/detail/{id}", get(detail))
        .route("/metrics", get(scrape))
        .with_state(orders)
}

#[derive(Serialize)]
struct Detail {
    order: Order,
    user: User,
}

async fn detail(
    State(orders): State<OrdersProxy>,
    Path(id): Path<i64>,
) -> Result<Json<Detail>, Problem> {
    let (order, user) = (orders.order(id).await?, orders.buyer(id).await?);
    let (order, user) = tokio::try_join!(order, user)?;
    order
        .zip(user)
        .map(|(order, user)| Json(Detail { order, user }))
        .ok_or(Problem::NotFound)
}

#[derive(Serialize)]
struct Placed {
    id: i64,
}

async fn place(
    State(orders): State<OrdersProxy>,
    Json(order): Json<NewOrder>,
) -> Result<impl IntoResponse, Problem> {
    let id = orders.place(order).await?.await?;
    Ok((StatusCode::CREATED, Json(Placed { id })))
}

async fn pay(State(orders): State<OrdersProxy>, Path(id): Path<i64>) -> Result<Response, Problem> {
    Ok(if orders.pay(id).await?.await? {
        StatusCode::NO_CONTENT.into_response()
    } else {
        (StatusCode::CONFLICT, "no such order awaits payment\n").into_response()
    })
}

enum Problem {
    NotFound,
    Unavailable(String),
    Failed(TaskError<task_postgres::Error>),
}

impl From<Rejected> for Problem {
    fn from(refusal: Rejected) -> Self {
        Self::Unavailable(refusal.to_string())
    }
}

impl From<TaskError<task_postgres::Error>> for Problem {
    fn from(error: TaskError<task_postgres::Error>) -> Self {
        match error {
            // Every retry conflicted too.
            TaskError::Failed(error) if error.is_conflict() => {
                Self::Unavailable("too many orders at once".into())
            }
            error => Self::Failed(error),
        }
    }
}

/// SQLSTATE classes 22 and 23: a bad value, or a broken constraint.
fn is_bad_input(error: &task_postgres::Error) -> bool {
    error.code().is_some_and(|state| {
        ["22", "23"]
            .iter()
            .any(|class| state.code().starts_with(class))
    })
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        match self {
            Self::NotFound => (StatusCode::NOT_FOUND, "no such order\n").into_response(),
            Self::Unavailable(cause) => (
                StatusCode::SERVICE_UNAVAILABLE,
                [(header::RETRY_AFTER, "1")],
                format!("{cause}\n"),
            )
                .into_response(),
            Self::Failed(TaskError::Failed(error)) if is_bad_input(&error) => {
                let rule =
                    "the user must exist, and the item must be 1 to 200 characters of text\n";
                (StatusCode::UNPROCESSABLE_ENTITY, rule).into_response()
            }
            Self::Failed(error) => {
                tracing::error!("{error}");
                StatusCode::INTERNAL_SERVER_ERROR.into_response()
            }
        }
    }
}
