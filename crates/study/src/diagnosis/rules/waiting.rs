//! Rules for when nothing is full, and requests either wait their turn or only wait for their own responses.

use plimsoll_model::result::{FindingId, LogErrorKind, Measurement, Role};
use plimsoll_model::show;

use crate::diagnosis::Alarm;
use crate::diagnosis::signs::{self, cores, load, queue, steps};

/// Whether the generator could have sent more. If not, the queue may be its own.
fn generator_has_room(run: &Measurement) -> bool {
    cores::generator_thread(run).is_none_or(|thread| thread.wanted() < 0.8)
}

pub fn worker_pool(run: &Measurement) -> Option<Alarm> {
    pool(run, client_side_sign(run))
}

fn pool(run: &Measurement, seen_by_client: Option<String>) -> Option<Alarm> {
    let has_room = cores::server_has_room(run);
    let logged = run.logs.complaint(LogErrorKind::Workers).map(|complaint| signs::quoted(run, complaint));
    if !has_room.unwrap_or(logged.is_some()) || !generator_has_room(run) {
        return None;
    }
    let (name, sign) = if let Some((tier, listener)) = queue::at_listener(run) {
        let workers = tier.workers.filter(|workers| workers.max > 1.0);
        let workers = workers.map(|workers| format!(", which has {} workers", show::number(workers.max)));
        let waiting = show::number(listener.queue.mean.round());
        (
            tier.name.as_str(),
            format!(
                "on average {waiting} waited to be accepted by {}{}",
                tier.name,
                workers.unwrap_or_default()
            ),
        )
    } else if let Some(logged) = logged.filter(|_| queue::is_pressed(run) && complaint_holds(run)) {
        logged
    } else {
        (likeliest_pool(run), seen_by_client?)
    };
    let tiers = cores::tier_uses(run);
    let idle = tiers.iter().find(|tier| tier.tier.name == name).map(|tier| 1.0 - tier.cores.busy_share());
    // Where other work fills the cores, another finding says so.
    let idle = idle
        .filter(|idle| *idle >= 0.1)
        .map(|idle| format!(" while the CPU is {} idle", show::percent(idle)))
        .unwrap_or_default();
    let advice = match name {
        "php-fpm" => "Raise pm.max_children. If that brings no more, look for a lock or a slow back end.".to_owned(),
        "apache" | "apache2" | "httpd" => {
            "Raise MaxRequestWorkers; under prefork each kept connection holds a worker. If that brings no more, look for a slow back end.".to_owned()
        }
        _ => format!("Give {name} more workers or threads. If that brings no more, look for a lock, a pool of connections, a limiter that delays, or a slow back end."),
    };
    Some(Alarm::noted(FindingId::WorkerPool, format!("Requests queue{idle}: {sign}."), advice).about(name))
}

/// Servers also complain when they only lack spare workers. Where their queues are in view, requests must wait too.
fn complaint_holds(run: &Measurement) -> bool {
    signs::front(run).is_none() || client_side_sign(run).is_some()
}

/// A limiter that delays: the server rests, the rate is level, and it is too low to keep even one worker busy.
pub fn delaying_limiter(run: &Measurement) -> Option<Alarm> {
    let standing = queue::standing(run).filter(|queue| queue::workers_needed(run, *queue) < 0.4)?;
    // The first second includes the limiter's burst.
    let seconds = load::whole_seconds(run).into_iter().skip(1).collect::<Vec<_>>();
    let (least, most) = signs::range(seconds.iter().map(|second| second.ok as f64 / second.seconds))?;
    let is_level = seconds.len() >= 2 && most - least <= (0.005 * most).max(1.0);
    let rests = cores::server_has_room(run) == Some(true) && queue::at_listener(run).is_none();
    (is_level && rests && generator_has_room(run)).then(|| {
        let evidence = format!(
            "Exactly {} requests a second got through while the server rested: {}.",
            show::number(most),
            standing.in_words()
        );
        let advice = "Look for a limiter that delays requests (limit_req in nginx), and raise its rate or exempt this client.";
        Alarm::noted(FindingId::RateLimited, evidence, advice).about(signs::server_name(run))
    })
}

/// A proxy rarely queues, so the tier behind it is the one to look at.
fn likeliest_pool(run: &Measurement) -> &str {
    let is_proxy = signs::is_proxy(signs::server_name(run));
    let behind = signs::tiers(run).find(|(_, tier)| is_proxy && tier.role == Role::BackEnd);
    behind.map_or_else(|| signs::server_name(run), |(_, tier)| &tier.name)
}

fn client_side_sign(run: &Measurement) -> Option<String> {
    queue::standing(run).map(queue::Standing::in_words).or_else(|| {
        // Connections kept out by a full listen queue, or by a hang, have another finding.
        let is_explained = run.hung_for_ms().is_some() || super::limits::accept_queue(run).is_some();
        let (starved, _) = queue::starved(run).filter(|_| !is_explained)?;
        Some(format!("{} got no turn", show::counted(starved, "connection")))
    })
}

/// Requests queue, and why is not known.
pub fn saturated(run: &Measurement) -> Option<Alarm> {
    let standing = queue::standing(run).filter(|_| generator_has_room(run))?;
    let evidence = format!("Requests queue, and what they wait for is not known: {}.", standing.in_words());
    let to_see = |remedy: &str| format!("More load will only add latency. To see the cause, {remedy}.");
    let advice = match run.stack.as_ref().map(|stack| stack.unseen.first()) {
        None => to_see("turn watching on"),
        Some(Some(unseen)) if cores::server_has_room(run).is_none() => to_see(&unseen.remedy),
        _ => "Nothing that was watched is clearly full or clearly idle; try a longer run, or plimsoll sweep."
            .to_owned(),
    };
    Some(Alarm::noted(FindingId::ServerSaturated, evidence, advice))
}

/// A plateau shows a queue that one run cannot, such as one that some requests jump.
pub fn behind_plateau(run: &Measurement, plateau: &str) -> Alarm {
    let waits = queue::alone_ms(run)
        .zip(run.phases_ms.first_byte.mean)
        .filter(|(alone, mean)| *mean >= 1.3 * alone + 0.5);
    let sign = waits.map(|(alone_ms, typical_ms)| {
        format!("{plateau}, and {}", queue::Standing { alone_ms, typical_ms }.in_words())
    });
    pool(run, sign).unwrap_or_else(|| {
        let advice = match cores::server_has_room(run) {
            None => "To see the cause, watch the server's machine: --watch ssh://HOST.",
            Some(true) => {
                "The server had CPU to spare: see its error log for a limit that turns requests away."
            }
            Some(false) => {
                "Its cores were busy, though not clearly with its own work: repeat this on an idle machine."
            }
        };
        let evidence = format!("More load brings no more throughput, and why is not known: {plateau}.");
        Alarm::noted(FindingId::ServerSaturated, evidence, advice)
    })
}

/// A closed model whose users get about the latency that one would get alone.
pub fn too_little_load(run: &Measurement) -> Option<Alarm> {
    let users = load::users(run);
    let (alone, first_byte, mean) = (queue::alone_ms(run)?, &run.phases_ms.first_byte, run.service_ms.mean?);
    let is_unqueued = first_byte.p50? <= 2.0 * alone + 0.5 && first_byte.mean? <= 3.0 * alone + 1.0;
    let mostly_think = !load::is_staged(run) && load::mostly_think(run);
    let is_troubled = run.requests.failed_share()? >= 0.01
        || run.hung_for_ms().is_some()
        || client_side_sign(run).is_some();
    let has_room = cores::server_has_room(run) != Some(false) || users == 1;
    // In a run of a few requests, or a few milliseconds, the users have hardly begun.
    let has_settled = run.requests.ok >= 3 * users && run.seconds >= 0.4;
    if load::is_open(run)
        || steps::have_a_rate(run)
        || is_troubled
        || !has_room
        || !has_settled
        || !generator_has_room(run)
    {
        return None;
    }
    (users == 1 || is_unqueued || mostly_think).then(|| {
        let evidence = format!(
            "Nothing was seen to be full or to queue: {} at {} a response made {} requests a second.",
            show::counted(users, "user"),
            show::millis(mean),
            show::number(run.requests.ok_per_second.unwrap_or_default()),
        );
        let more = format!(
            "Raise --connections (try {}), or let plimsoll capacity find the limit.",
            run.setup.load.connections.saturating_mul(4)
        );
        Alarm::noted(FindingId::TooLittleLoad, evidence, more + delayed_ack_hint(run))
    })
}

/// A small response written in two pieces waits between them for the client's acknowledgement, delayed by 40 ms.
fn delayed_ack_hint(run: &Measurement) -> &'static str {
    let is_small = run.bytes.received / load::ended(run).max(1) < 16_000;
    if is_small && run.phases_ms.transfer.p50.is_some_and(|ms| (39.0..46.0).contains(&ms)) {
        " Each response pauses for 40 ms midway, as it does when the server does not set TCP_NODELAY."
    } else {
        ""
    }
}
