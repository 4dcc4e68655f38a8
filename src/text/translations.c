/* translations.c - the words of policy_text.c and sentence.c in Brazilian Portuguese and Italian,
 * made by a language model. */
#include "text/sentence.h"

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long sentences take several lines
const Translation translations[] = {
    {".", ",", ","},
    {"Mon", "seg.", "lun"},
    {"Tue", "ter.", "mar"},
    {"Wed", "qua.", "mer"},
    {"Thu", "qui.", "gio"},
    {"Fri", "sex.", "ven"},
    {"Sat", "sáb.", "sab"},
    {"Sun", "dom.", "dom"},
    {"# How {cluster} is shared", "# Como {cluster} é compartilhado",
     "# Come è condiviso {cluster}"},
    {"Machines", "Máquinas", "Macchine"},
    {"no limit", "sem limite", "nessun limite"},
    {"{n|day|days}", "{n|dia|dias}", "{n|giorno|giorni}"},
    {"{n|hour|hours}", "{n|hora|horas}", "{n|ora|ore}"},
    {"{n|minute|minutes}", "{n|minuto|minutos}", "{n|minuto|minuti}"},
    {"{n|second|seconds}", "{n|segundo|segundos}", "{n|secondo|secondi}"},
    {"CPUs", "CPUs", "CPU"},
    {"{n|CPU|CPUs}", "{n|CPU|CPUs}", "{n|CPU|CPU}"},
    {"GPUs", "GPUs", "GPU"},
    {"{n|GPU|GPUs}", "{n|GPU|GPUs}", "{n|GPU|GPU}"},
    {"{n|running job|running jobs}", "{n|job em execução|jobs em execução}",
     "{n|job in esecuzione|job in esecuzione}"},
    {"{n:size} of memory", "{n:size} de memória", "{n:size} di memoria"},
    {"{node} has {size}.", "{node} tem {size}.", "{node} ha {size}."},
    {"{node} has {size} ({types}).", "{node} tem {size} ({types}).", "{node} ha {size} ({types})."},
    {"Each job leaves {kept} for each GPU that stays free.",
     "Cada job deixa {kept} para cada GPU que fica livre.",
     "Ogni job lascia {kept} per ogni GPU che resta libera."},
    {"Only jobs can open its GPUs.", "Só os jobs podem abrir suas GPUs.",
     "Solo i job possono aprire le sue GPU."},
    {"A job goes to partition {name} unless it names another with `--partition`.",
     "Um job vai para a partição {name}, a menos que indique outra com `--partition`.",
     "Un job va nella partizione {name}, a meno che non ne indichi un'altra con `--partition`."},
    {"Partition", "Partição", "Partizione"},
    {"Time without `--time`", "Tempo sem `--time`", "Tempo senza `--time`"},
    {"Longest time", "Tempo máximo", "Tempo massimo"},
    {"Memory per CPU without `--mem`", "Memória por CPU sem `--mem`",
     "Memoria per CPU senza `--mem`"},
    {"Open to", "Aberta a", "Aperta a"},
    {"yes", "sim", "sì"},
    {"no", "não", "no"},
    {"the longest allowed", "o máximo permitido", "il massimo consentito"},
    {"everyone", "todos", "tutti"},
    {"{who} except {denied}", "{who}, exceto {denied}", "{who} tranne {denied}"},
    {"{who}, if in Unix group {groups}", "{who}, se no grupo Unix {groups}",
     "{who}, se nel gruppo Unix {groups}"},
    {" or ", " ou ", " o "},
    {"no cap", "sem teto", "nessun tetto"},
    {"Limits", "Limites", "Limiti"},
    {"A job runs under QoS {qos} unless it names another with `--qos`. A job that would take you "
     "over a cap waits for your earlier ones. At its time limit a job gets SIGTERM, and {wait} "
     "later SIGKILL.",
     "Um job roda sob a QoS {qos}, a menos que indique outra com `--qos`. Um job que faria você "
     "passar de um teto espera pelos seus anteriores. No limite de tempo, o job recebe SIGTERM e, "
     "{wait} depois, SIGKILL.",
     "Un job gira con la QoS {qos}, a meno che non ne indichi un'altra con `--qos`. Un job che ti "
     "farebbe superare un tetto attende i tuoi precedenti. Al limite di tempo un job riceve "
     "SIGTERM e, {wait} dopo, SIGKILL."},
    {"One that needs more memory than it asked for is ended.",
     "Um job que precisa de mais memória do que pediu é encerrado.",
     "Un job che ha bisogno di più memoria di quanta ne ha chiesta viene terminato."},
    {"any job that Slurm has planned", "nenhum job que o Slurm tenha planejado",
     "nessun job che Slurm abbia pianificato"},
    {"is preempted", "é preemptado", "viene interrotto da un altro"},
    {"Each user's jobs at once", "Teto simultâneo por usuário", "Tetto simultaneo per utente"},
    {"Notes", "Observações", "Note"},
    {"ask for it with `fatia grant request`", "peça com `fatia grant request`",
     "richiedila con `fatia grant request`"},
    {"higher priority", "prioridade maior", "priorità più alta"},
    {"free", "gratuita", "gratuita"},
    {"charged {factor:%g} times", "cobrada {factor:%g} vezes", "addebitata {factor:%g} volte"},
    {"Some users have a quota of GPU-hours, which CPUs and memory also use up, at their prices. "
     "Their jobs start only if the whole time limit fits in what is left; `fatia quota` shows "
     "that.",
     "Alguns usuários têm uma cota de horas de GPU, que CPUs e memória também consomem, conforme "
     "seus preços. Seus jobs só começam se todo o limite de tempo couber no saldo; `fatia quota` "
     "mostra isso.",
     "Alcuni utenti hanno un budget di ore GPU, a cui attingono anche CPU e memoria, secondo i "
     "loro prezzi. I loro job partono solo se l'intero limite di tempo rientra nel residuo; lo "
     "mostra `fatia quota`."},
    {"What a job costs", "Quanto custa um job", "Quanto costa un job"},
    {"You are charged for what a job holds while it runs, whether it uses that or not. In points "
     "an hour, a CPU costs {cpu:%g}, a GPU {gpu:%g}, and a GB of memory {gb:%g}. So an hour with "
     "{size} costs {cost:%g}. `fatia cost` prices a job beforehand, and `fatia job ID` shows what "
     "it really used.",
     "Você paga pelo que o job ocupa enquanto roda, use ou não. Em pontos por hora, uma CPU custa "
     "{cpu:%g}, uma GPU {gpu:%g} e um GB de memória {gb:%g}. Assim, uma hora com {size} custa "
     "{cost:%g}. `fatia cost` calcula o preço antes, e `fatia job ID` mostra o que foi realmente "
     "usado.",
     "Paghi ciò che un job occupa mentre gira, che lo usi o no. In punti all'ora, una CPU costa "
     "{cpu:%g}, una GPU {gpu:%g} e un GB di memoria {gb:%g}. Quindi un'ora con {size} costa "
     "{cost:%g}. `fatia cost` calcola il prezzo in anticipo, e `fatia job ID` mostra l'uso "
     "effettivo."},
    {"A job pays only for the most expensive of its GPUs, CPUs and memory.",
     "Um job paga apenas pelo mais caro entre suas GPUs, suas CPUs e sua memória.",
     "Un job paga solo la voce più cara tra le sue GPU, le sue CPU e la sua memoria."},
    {"A job pays for its GPUs, and for the more expensive of its CPUs and memory.",
     "Um job paga pelas suas GPUs e pelo mais caro entre suas CPUs e sua memória.",
     "Un job paga le sue GPU e la voce più cara tra le sue CPU e la sua memoria."},
    {"Some partitions or types of GPU have other rates, which `fatia cost` shows.",
     "Algumas partições ou tipos de GPU têm outros preços, que `fatia cost` mostra.",
     "Alcune partizioni o alcuni tipi di GPU hanno altri prezzi, che `fatia cost` mostra."},
    {"Past use fades: it counts half as much after {time}.",
     "O uso passado perde peso: vale a metade depois de {time}.",
     "L'uso passato perde peso: conta la metà dopo {time}."},
    {"The group that has used least of its share comes first, and within it the member who has "
     "used least. 0.5 is exactly one's share.",
     "Vem primeiro o grupo que usou menos da sua fatia e, dentro dele, o membro que usou menos. "
     "0,5 é exatamente a própria fatia.",
     "Viene prima il gruppo che ha usato meno della sua quota e, al suo interno, il membro che ha "
     "usato meno. 0,5 è esattamente la propria quota."},
    {"It is 1 with no recent use, 0.5 when you and your group have used exactly your shares, and "
     "less after more.",
     "Ele é 1 sem uso recente, 0,5 quando você e seu grupo usaram exatamente suas fatias, e menor "
     "acima disso.",
     "Vale 1 senza uso recente, 0,5 quando tu e il tuo gruppo avete usato esattamente le vostre "
     "quote, e meno oltre."},
    {"It is a rank: everyone in a group that has used less of its share comes before everyone in "
     "one that has used more.",
     "É uma classificação: todos de um grupo que usou menos da sua fatia vêm antes de todos de um "
     "que usou mais.",
     "È una graduatoria: chi è in un gruppo che ha usato meno della sua quota precede chi è in uno "
     "che ne ha usata di più."},
    {"It falls from 1 with your own recent use and your group's.",
     "Ele cai a partir de 1 com o seu uso recente e o do seu grupo.",
     "Scende da 1 con il tuo uso recente e con quello del tuo gruppo."},
    {"Your fair-share factor", "Seu fator de fair-share", "Il tuo fattore di fair-share"},
    {"The job's QoS, against the highest", "A QoS do job, em relação à mais alta",
     "La QoS del job, rispetto alla più alta"},
    {"How long it has waited, up to {max_age}", "Quanto já esperou, até {max_age}",
     "Quanto ha atteso, fino a {max_age}"},
    {"Its size", "Seu tamanho", "La sua dimensione"},
    {"The job with the highest priority goes first. That is a sum of terms, each from 0 to 1 times "
     "its weight.",
     "O job de maior prioridade vai primeiro. Ela é uma soma de termos, cada um de 0 a 1, vezes o "
     "seu peso.",
     "Parte per primo il job con la priorità più alta. È una somma di termini, ciascuno da 0 a 1, "
     "per il suo peso."},
    {"`fatia share` shows your fair-share factor.", "`fatia share` mostra seu fator de fair-share.",
     "`fatia share` mostra il tuo fattore di fair-share."},
    {"Term", "Termo", "Termine"},
    {"Weight", "Peso", "Peso"},
    {"Who goes first", "Quem vai primeiro", "Chi passa per primo"},
    {"Jobs go in the order that they were submitted.", "Os jobs seguem a ordem de submissão.",
     "I job seguono l'ordine di invio."},
    {"While a job waits", "Enquanto um job espera", "Mentre un job attende"},
    {"No job passes one that is waiting ahead of it.",
     "Nenhum job passa à frente de outro que espera.",
     "Nessun job supera uno che attende davanti a lui."},
    {"A job may start out of turn if that does not delay {jobs}, so a short `--time` often starts "
     "sooner.",
     "Um job pode começar fora da vez se isso não atrasar {jobs}; por isso um `--time` curto "
     "costuma começar antes.",
     "Un job può partire fuori turno se ciò non ritarda {jobs}; perciò un `--time` breve spesso "
     "parte prima."},
    {"the first waiting job", "o primeiro da fila", "il primo in coda"},
    {"any of the first {depth} waiting jobs", "nenhum dos {depth} primeiros da fila",
     "nessuno dei primi {depth} in coda"},
    {"Nobody waits for ever: once a job has been your oldest for {time}, it gets a start that "
     "others cannot delay. A group holds one such promise at a time, and waits longer for the next "
     "after a larger job.",
     "Ninguém espera para sempre: depois de ser o seu mais antigo por {time}, um job ganha um "
     "início que os outros não podem atrasar. Um grupo tem uma dessas promessas por vez, e espera "
     "mais pela próxima depois de um job maior.",
     "Nessuno attende per sempre: quando un job è il tuo più vecchio da {time}, ottiene un avvio "
     "che gli altri non possono ritardare. Un gruppo ha una sola di queste promesse alla volta, e "
     "attende di più la successiva dopo un job più grande."},
    {"`fatia why ID` says why a job waits, and `fatia when ID` for how long.",
     "`fatia why ID` diz por que um job espera, e `fatia when ID`, por quanto tempo.",
     "`fatia why ID` dice perché un job attende, e `fatia when ID` per quanto."},
    {"part of {parent}", "parte de {parent}", "parte di {parent}"},
    {"a project: use `--account={name}`", "um projeto: use `--account={name}`",
     "un progetto: usa `--account={name}`"},
    {"ends on {date}", "termina em {date}", "termina il {date}"},
    {"its parent's", "a do grupo acima", "quella del gruppo superiore"},
    {"Groups and their shares", "Grupos e suas fatias", "I gruppi e le loro quote"},
    {"A share is not a limit: it counts only when jobs compete.",
     "Uma fatia não é um limite: só conta quando os jobs competem.",
     "Una quota non è un limite: conta solo quando i job sono in competizione."},
    {"`fatia whoami` shows what applies to you.", "`fatia whoami` mostra as suas condições.",
     "`fatia whoami` mostra le tue condizioni."},
    {"You need an account here to submit; ask an admin.",
     "É preciso ter uma conta aqui para submeter; peça a um administrador.",
     "Per inviare job serve un account; chiedilo a un amministratore."},
    {"Anyone who is in no group gets one share of their own.",
     "Quem não está em nenhum grupo recebe uma fatia própria.",
     "Chi non è in alcun gruppo riceve una quota propria."},
    {"Group", "Grupo", "Gruppo"},
    {"Share of the site", "Fatia do total", "Quota del totale"},
    {"Managers", "Gestores", "Responsabili"},
    {"Reservations", "Reservas", "Prenotazioni"},
    {"Everyone shares all the hardware, but a group may reserve what it funded, with `fatia "
     "reservation request`. A manager of each funder and an admin must approve. Ask {notice} "
     "ahead. A reservation lasts at least {min}, and {max}; it can be renewed.",
     "Todos compartilham todo o hardware, mas um grupo pode reservar o que financiou, com `fatia "
     "reservation request`. Um gestor de cada financiador e um administrador precisam aprovar. "
     "Peça com {notice} de antecedência. Uma reserva dura pelo menos {min} e {max}; pode ser "
     "renovada.",
     "Tutti condividono tutto l'hardware, ma un gruppo può prenotare ciò che ha finanziato, con "
     "`fatia reservation request`. Devono approvare un responsabile di ogni finanziatore e un "
     "amministratore. Chiedi con {notice} di anticipo. Una prenotazione dura almeno {min} e {max}; "
     "si può rinnovare."},
    {"at most to the end of the month after it starts",
     "no máximo até o fim do mês seguinte ao do início",
     "al massimo fino alla fine del mese successivo all'inizio"},
    {"at most {time}", "no máximo {time}", "al massimo {time}"},
    {"If it is used less than {below:percent} over {time}, its holders are warned, and {grace} "
     "later the admins may revoke it.",
     "Se for usada menos de {below:percent} ao longo de {time}, os titulares são avisados e, "
     "{grace} depois, os administradores podem revogá-la.",
     "Se è usata meno del {below:percent} nell'arco di {time}, i titolari vengono avvisati e, "
     "{grace} dopo, gli amministratori possono revocarla."},
    {"Funded by", "Financiado por", "Finanziato da"},
    {"partition {name}", "partição {name}", "partizione {name}"},
    {"nears its memory limit", "chega perto do limite de memória",
     "si avvicina al limite di memoria"},
    {"does nothing for {time}", "fica parado por {time}", "resta fermo per {time}"},
    {"has used {used:percent} of its time", "já usou {used:percent} do seu tempo",
     "ha usato il {used:percent} del suo tempo"},
    {"keeps a GPU under {below:percent} busy for {time}",
     "mantém uma GPU com menos de {below:percent} de uso por {time}",
     "tiene una GPU sotto il {below:percent} di utilizzo per {time}"},
    {"Alerts", "Alertas", "Avvisi"},
    {"You get an alert when a job {events}, or fails. An alert never cancels a job. `fatia alerts` "
     "lists yours{mail}.",
     "Você é avisado quando um job {events}, ou falha. Um alerta nunca cancela um job. `fatia "
     "alerts` lista os seus{mail}.",
     "Ricevi un avviso quando un job {events}, o fallisce. Un avviso non annulla mai un job. "
     "`fatia alerts` elenca i tuoi{mail}."},
    {", and warnings are mailed too; for mail about a job's start or end, use `--mail-type`",
     ", e os avisos também vão por e-mail; para e-mails sobre o início ou o fim de um job, use "
     "`--mail-type`",
     ", e quelli importanti arrivano anche per posta; per la posta sull'avvio o la fine di un job, "
     "usa `--mail-type`"},
    {"For help, ask an admin: {admins}.", "Para ajuda, fale com um administrador: {admins}.",
     "Per assistenza, rivolgiti a un amministratore: {admins}."},
    {0},
};
// NOLINTEND(bugprone-suspicious-missing-comma)
