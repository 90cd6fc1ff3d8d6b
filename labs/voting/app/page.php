<!doctype html>
<meta charset="utf-8">
<title>Vote for the best entry</title>
<h1>The best entries so far</h1>
<ol>
<?php foreach ($entries as [$number, $title, $rating]) : ?>
<li id="entry-<?= $number ?>"><b><?= htmlspecialchars($title) ?></b> has <?= $rating ?> votes</li>
<?php endforeach ?>
</ol>
